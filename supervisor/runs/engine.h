#pragma once

#include <memory>

#include "rpc/engine.capnp.h"
#include "supervisor/runs/run.h"

namespace splox {

struct RunOutcome {
  std::string status;
  std::string text;
  std::string error;
};

// The supervisor's side of splox-loop. The process starts with the first run, under ids of its own,
// and again after it dies.
class Engine {
 public:
  explicit Engine(Site& site);
  ~Engine() noexcept;

  kj::Promise<RunOutcome> Answer(rpc::RunRequest::Reader request, const std::string& id,
                                 rpc::Run::Client run, rpc::Journal::Client journal);

 private:
  struct Process;

  Site& site_;
  std::shared_ptr<Process> process_;
};

}  // namespace splox

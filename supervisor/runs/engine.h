// Has splox-loop answer an agent's run.
#pragma once

#include "rpc/engine.capnp.h"
#include "supervisor/network/child.h"
#include "supervisor/runs/run.h"

namespace splox {

struct RunOutcome {
  std::string status;
  std::string text;
  std::string error;
  std::string error_kind;
};

// The supervisor's side of splox-loop.
class Engine {
 public:
  // `program` is splox-loop.
  Engine(EventLoop& loop, jail::IdRanges& ids, std::filesystem::path program);

  kj::Promise<RunOutcome> Answer(rpc::RunRequest::Reader request, Run& of, rpc::Run::Client run,
                                 rpc::Journal::Client journal);

  // The engine itself, for a request that is no run.
  rpc::Engine::Client client() { return child_.Bootstrap().castAs<rpc::Engine>(); }

 private:
  Child child_;
};

}  // namespace splox

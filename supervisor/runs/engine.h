// Starts splox-loop, the program that talks to models, and has it carry out agents' runs.
#pragma once

#include "rpc/engine.capnp.h"
#include "supervisor/network/child.h"
#include "supervisor/runs/outcome.h"
#include "supervisor/runs/run.h"

namespace splox {

// The supervisor's side of splox-loop.
class Engine {
 public:
  // `program` is splox-loop.
  Engine(EventLoop& loop, jail::IdRanges& ids, std::filesystem::path program);

  kj::Promise<RunOutcome> Answer(rpc::RunRequest::Reader request, Run& of, rpc::Run::Client run,
                                 rpc::Journal::Client journal);

  // Returns splox-loop's RPC interface, for requests that belong to no run.
  rpc::Engine::Client client() { return child_.Bootstrap().castAs<rpc::Engine>(); }

 private:
  Child child_;
};

}  // namespace splox

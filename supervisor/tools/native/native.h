// The node's tools that are written in C++.
#pragma once

#include <string>

#include "jail/host/command.h"
#include "supervisor/git/mirrors.h"
#include "supervisor/runs/run.h"
#include "supervisor/store/artifacts.h"
#include "supervisor/store/shares.h"
#include "supervisor/tools/ssh/relay.h"

namespace splox {

class NativeTools {
 public:
  struct Parts {
    EventLoop& loop;
    Database& database;
    Space& space;
    Artifacts& artifacts;
    Shares& shares;
    git::Mirrors& mirrors;
    ssh::Relays& relays;
  };

  explicit NativeTools(const Parts& parts) : parts_(parts) {}

  // `arguments` have their defaults, and outlast the call. `worker_seconds` bounds a tool that runs
  // wholly in a worker; zero means the node's tool_timeout. `on_output` gets the output of a
  // command in the sandbox while that runs.
  kj::Promise<ToolResult> Call(Run& run, const std::string& name, const Json& arguments,
                               double worker_seconds,
                               jail::OutputHandler on_output = nullptr) const;

 private:
  const Parts parts_;
};

}  // namespace splox

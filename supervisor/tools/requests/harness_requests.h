// What the harness package asks of the node. Each answer is JSON.
#pragma once

#include "supervisor/store/artifacts.h"
#include "supervisor/tools/mcp_servers.h"
#include "supervisor/tools/requests/evals.h"

namespace splox {

class HarnessRequests {
 public:
  struct Parts {
    EventLoop& loop;
    Store& store;
    Space& space;
    Artifacts& artifacts;
    ToolCatalog& catalog;
    Engine& engine;
    McpServers& mcp_servers;
    Evals& evals;
  };

  explicit HarnessRequests(const Parts& parts) : parts_(parts) {}

  // The packages and the MCP servers that the caller may use, and the tools of one of them.
  Task<std::string> ListMcpServers(Request request);
  Task<std::string> ListMcpTools(Request request);

  // The stored hook.* events of a run of the caller's sandbox, or of one of its evals.
  Task<std::string> ReadHookEvents(Request request);

  Task<std::string> EvaluateForPackage(Request request);

  // Makes a file of the service's sandbox one of the node's artifacts, and gives its id.
  Task<std::string> KeepEvalArtifact(Request request);

 private:
  const Parts parts_;
};

// The values of `harness_id` and `machine_id` that mean the caller's own.
Task<std::string> TellIdentity(Request request);

// What `before` of a program would say of a call. It runs no tool and records no event.
Task<std::string> TryBeforeHook(Request request);

}  // namespace splox

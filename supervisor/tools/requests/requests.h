// Leads each request of code in a sandbox to its answer, and says who may make which.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "supervisor/tools/requests/agent_requests.h"
#include "supervisor/tools/requests/harness_requests.h"
#include "supervisor/tools/requests/hook_requests.h"
#include "supervisor/tools/requests/memory_requests.h"
#include "supervisor/tools/requests/sudo.h"

namespace splox {

class Requests {
 public:
  Requests(AgentRequests& agents, HarnessRequests& harness, HookRequests& hooks,
           MemoryRequests& memory, SudoRequests& sudo, Evals& evals);

  // Gives JSON. Dropping the promise cancels it. The run's end does so only if it needs the run's
  // loop, or if the run was cancelled.
  kj::Promise<std::string> Answer(const std::string& name, const Request& request) const;

 private:
  struct Handler {
    std::string_view asker;  // The package that may ask, "*" for any, or "" for the run's sandbox.
    std::function<Task<std::string>(Request)> answer;
  };

  std::map<std::string, Handler> handlers_;
};

}  // namespace splox

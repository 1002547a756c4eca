// Routes each request from code in a sandbox to the function that answers it.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "supervisor/tools/requests/agent_requests.h"
#include "supervisor/tools/requests/harness_requests.h"
#include "supervisor/tools/requests/hook_requests.h"
#include "supervisor/tools/requests/memory_requests.h"
#include "supervisor/tools/requests/request_kinds.h"
#include "supervisor/tools/requests/sudo.h"

namespace splox {

class Requests {
 public:
  Requests(AgentRequests& agents, HarnessRequests& harness, HookRequests& hooks,
           MemoryRequests& memory, SudoRequests& sudo, Evals& evals);

  // Returns the answer as JSON. Dropping the promise cancels the request. request_kinds.h says who
  // may make each request, and whether the run's end cancels it.
  kj::Promise<std::string> Answer(const std::string& name, const Request& request) const;

 private:
  std::map<RequestKind, std::function<Task<std::string>(Request)>> handlers_;
};

}  // namespace splox

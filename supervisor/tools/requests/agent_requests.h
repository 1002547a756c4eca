// What code in a sandbox asks of the node to call agents, and to follow their runs. Each answer is
// JSON.
#pragma once

#include "supervisor/runs/admission.h"
#include "supervisor/runs/runs.h"
#include "supervisor/tools/dispatch.h"
#include "supervisor/tools/requests/request.h"

namespace splox {

class AgentRequests {
 public:
  struct Parts {
    EventLoop& loop;
    Store& store;
    NodeEvents& events;
    const Admission& admission;
    Runs& runs;
    Dispatcher& dispatcher;
  };

  explicit AgentRequests(const Parts& parts) : parts_(parts) {}

  Task<std::string> CallAgentFromCode(Request request);

  // These implement the methods of AgentRun in the Python API.
  Task<std::string> TellRunState(Request request);
  Task<std::string> AwaitRunForCode(Request request);
  Task<std::string> CancelRunForCode(Request request);
  Task<std::string> TellRunMessages(Request request);

  // Implements tasks() of tools.agents.
  Task<std::string> ShowTasks(Request request);

 private:
  const Parts parts_;
};

}  // namespace splox

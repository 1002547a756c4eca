// Answers the `sudo` of a sandbox, which asks the node before it runs a command as root.
#pragma once

#include "supervisor/runs/runs.h"
#include "supervisor/tools/dispatch.h"
#include "supervisor/tools/requests/request.h"

namespace splox {

class SudoRequests {
 public:
  struct Parts {
    ToolCatalog& catalog;
    Runs& runs;
    Dispatcher& dispatcher;
  };

  explicit SudoRequests(const Parts& parts) : parts_(parts) {}

  // Handles the request of a sandbox's sudo. It is dispatched as a compute_exec with user="root",
  // so that the audit log and the hooks treat the two alike. That call ends once the process that
  // supervises the command has started; see guest/sudo/keeper.h.
  Task<std::string> GrantSudo(Request request);

 private:
  const Parts parts_;
};

}  // namespace splox

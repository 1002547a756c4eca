#pragma once

#include "supervisor/tools/requests/requests.h"

namespace splox {

// The request of a sandbox's sudo. It takes the road of every tool call, as a compute_exec with
// user="root", so that the audit log and a guard treat the two alike. That call ends once the
// command's keeper is there; see guest/sudo/keeper.h.
Task<std::string> GrantSudo(Request request);

}  // namespace splox

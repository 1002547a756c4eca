// Gives the loop a provider of the config, with its key.
#pragma once

#include "rpc/engine.capnp.h"
#include "supervisor/runs/run.h"

namespace splox {

// Records in the audit log that a request of the loop was refused, and then fails with the reason.
[[noreturn]] void RefuseLoop(AuditLog& audit, Run& run, std::string_view action,
                             const std::string& why);

// Refuses a name that the run's tenant does not have, or a provider whose key is missing.
void WriteProvider(AuditLog& audit, Run& run, const std::string& name, bool endpoint,
                   rpc::Provider::Builder wire);

}  // namespace splox

// Gives the loop a provider of the config, with its key.
#pragma once

#include "rpc/engine.capnp.h"
#include "supervisor/runs/run.h"

namespace splox {

// Enters the refusal of something that the loop asked for in the audit log, and fails with it.
[[noreturn]] void RefuseLoop(AuditLog& audit, Run& run, std::string_view action,
                             const std::string& why);

// Refuses a name that the run's tenant does not have, or a provider whose key is missing.
void WriteProvider(AuditLog& audit, Run& run, const std::string& name, bool endpoint,
                   rpc::Provider::Builder wire);

}  // namespace splox

// A *service* is a job that is started again when it ends, and whenever its sandbox starts. Those
// of the sandbox's spec come from the supervisor. Those of compute_exec are files in
// kServicesPlace, so a checkpoint, a fork and an export have them too.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// For a compute_exec with `restart`. If the same service exists already, the result names that one.
ToolAnswer AddService(Call& call);

// Starts the services in the argument "services" and those on the disk, unless they run already.
ToolAnswer StartServices(Call& call);
ToolAnswer HasServices(Call& call);

// The result holds no descriptor if `job` is not the name of a service.
Fd ConnectToService(const std::string& job);

// Keeps the service from coming back with the sandbox's next start.
void ForgetService(const std::string& job);

// The state of each service, as compute_job lists it.
Result DescribeServices(Call& call);

}  // namespace splox::jail

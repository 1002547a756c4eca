// Starts a sandbox's services, and asks whether anything runs in it.
#pragma once

#include "jail/host/jail.h"

namespace splox {

class Sandbox;

// Starts the services of the spec, and those that compute_exec has stored on the disk. A failure is
// only logged: the sandbox has to start, so that the cause can be mended.
Task<void> StartServices(Sandbox& sandbox);

// Whether the sandbox has a process other than the node's own. If that is unknown, it is true.
Task<bool> HasOwnProcesses(jail::Jail& jail);

// If that is unknown, it is false.
Task<bool> HasServices(jail::Jail& jail);

}  // namespace splox

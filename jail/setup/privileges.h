// The last steps of a sandbox's set-up, each of which permanently gives up some privilege.
#pragma once

#include <cstdint>

#include "base/errors.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

// Resets what was inherited from the node: the terminal session, keyring, resource limits and
// umask.
void StartCleanSession(uint32_t pids);

// Drops every capability except those that ordinary programs need as root. In a sandbox with one
// id, it drops those too. It then verifies the result, sets no_new_privs, and makes the process
// non-dumpable.
void DropCapabilities(const LaunchSpec& spec);

// Returns the filter's listener, if the spec has `judges_set_id`.
Fd LoadFilter(const LaunchSpec& spec);

// Sets the soft limit on the processes of each user, for `process` and its later children. The
// kernel counts them for each user namespace, so this limit holds without a cgroup too.
bool LimitProcessesOfUsers(pid_t process, uint32_t pids);

}  // namespace splox::jail

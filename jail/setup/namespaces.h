// The user namespaces and their id maps.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/errors.h"
#include "jail/own_root.h"

namespace splox::jail {

// Takes the sandbox root's host id, and keeps the host's capabilities. Files made from here on
// belong to the sandbox, and so does its user namespace: the kernel charges what is used inside,
// such as inotify instances, to the namespace's owner, which must not be the host's root.
void AssumeSandboxId(uint32_t first_host_id);

// Like fork, into new user, pid, ipc, uts and cgroup namespaces, and into `cgroup` if there is one.
// The child's parent is the supervisor. It still shares the caller's mount namespace.
pid_t CloneIntoNamespaces(Fd cgroup);

// Gives the child its id range, and returns its user namespace.
Fd MapSandboxIds(pid_t child, uint32_t first_host_id);

// After AssumeOwnRoot: makes the caller's id the child's `user`.
Fd MapOnlyUser(pid_t child);

struct Owner {
  uint32_t uid;
  uint32_t gid;
};

// Returns a user namespace for an idmapped mount, which shows one stored owner as another.
Fd MapOwner(Owner stored, Owner shown);

}  // namespace splox::jail

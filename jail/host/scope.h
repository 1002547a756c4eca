// Moves the supervisor into a systemd scope when it needs a cgroup of its own.
#pragma once

namespace splox::jail {

// On cgroup v2, unless the caller has a cgroup to itself, executes this program again, with the
// same pid, in a cgroup that systemd makes. Without root, it just returns if no such cgroup can be
// had.
void EnsureOwnCgroup(char** argv);

}  // namespace splox::jail

#pragma once

namespace splox::jail {

// On cgroup v2, unless the caller has a cgroup to itself, runs this program again as the same
// process in one that systemd makes. Without root it goes on if there is none to be had.
void EnsureOwnCgroup(char** argv);

}  // namespace splox::jail

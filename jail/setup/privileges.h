// The last steps of set-up, each of which gives something up for good.
#pragma once

#include <cstdint>
#include <string_view>

namespace splox::jail {

// Sheds what was inherited: the terminal session, keyring, resource limits and umask.
void StartCleanSession(uint32_t pids);

// Leaves what a package manager needs as root, or nothing if there is no such user; verifies that,
// sets no_new_privs, and makes the process non-dumpable.
void DropCapabilities(bool has_root);

void LoadFilter(std::string_view program);

}  // namespace splox::jail

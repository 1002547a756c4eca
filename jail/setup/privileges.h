// The last steps of a sandbox's set-up, each of which permanently gives up some privilege.
#pragma once

#include <cstdint>
#include <string_view>

namespace splox::jail {

// Resets what was inherited from the node: the terminal session, keyring, resource limits and
// umask.
void StartCleanSession(uint32_t pids);

// Drops every capability except those that a package manager needs as root. Without `has_root`, it
// drops those too. It then verifies the result, sets no_new_privs, and makes the process
// non-dumpable.
void DropCapabilities(bool has_root);

void LoadFilter(std::string_view program);

}  // namespace splox::jail

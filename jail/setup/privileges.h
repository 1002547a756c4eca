// The last steps of set-up, each of which gives something up for good.
#pragma once

#include <string_view>

namespace splox::jail {

// Sheds what was inherited: the terminal session, keyring, resource limits and umask.
void StartCleanSession();

// Leaves what a package manager needs as root, verifies that, and sets no_new_privs.
void DropCapabilities();

void LoadFilter(std::string_view program);

}  // namespace splox::jail

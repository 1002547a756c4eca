// Gives the home directory a second path, which harnesses written for Splox have hard-coded.
#pragma once

#include <string>

namespace splox::jail {

// Makes kSecondHome lead to the home directory `own`, once everything else is mounted. `changes` is
// the directory that holds what the sandbox has written to its root. Whatever the sandbox itself
// has put at that path stays.
void AddSecondHome(int root, const std::string& own, const std::string& changes);

}  // namespace splox::jail

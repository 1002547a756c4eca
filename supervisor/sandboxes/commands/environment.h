// Merges the environment variables of a command that runs in a sandbox.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "images/image.pb.h"
#include "jail/protocol/login.h"
#include "supervisor/images/variables.h"

namespace splox {

// Returns NAME=VALUE entries. The sandbox's variables override the defaults, and the command's
// override both. Pagers, editors and prompts are turned off unless a person attends the command.
// A login without a name gives no HOME, USER or LOGNAME.
std::vector<std::string> Environment(const jail::Login& login, const Variables& sandbox,
                                     const Variables& command, bool attended = false);

}  // namespace splox

// Who a command runs as, where, and with which variables.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "images/image.pb.h"
#include "supervisor/images/variables.h"

namespace splox {

// The defaults, then the sandbox's variables, then the command's, as NAME=VALUE. Pagers,
// editors and prompts are off unless a person is there.
std::vector<std::string> Environment(bool root, const Variables& sandbox, const Variables& command,
                                     bool attended = false);

}  // namespace splox

// Who a command runs as, where, and with which variables.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "images/image.pb.h"
#include "supervisor/sandboxes/spec/spec.h"

namespace splox {

// The defaults, then the sandbox's variables, then the command's, as NAME=VALUE. Pagers,
// editors and prompts are off unless a person is there.
std::vector<std::string> Environment(bool root, const Variables& sandbox, const Variables& command,
                                     bool attended = false);

// Without those that describe the image's own user.
Variables VariablesOf(const images::Image& image);

std::optional<std::string> FindProblem(const Variables& variables);

}  // namespace splox

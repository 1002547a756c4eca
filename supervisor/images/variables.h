// Environment variables, as an image, a sandbox or a command has them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "images/image.pb.h"

namespace splox {

using Variables = std::map<std::string, std::string>;

// Where programs in a sandbox find the `splox` package.
inline constexpr char kNodesPythonPath[] = "/run/splox/python";

// Without those that describe the image's own user.
Variables VariablesOf(const images::Image& image);

// Why the kernel could not pass one of them to a program.
std::optional<std::string> FindProblem(const Variables& variables);

}  // namespace splox

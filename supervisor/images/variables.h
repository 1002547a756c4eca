// Environment variables, as an image, a sandbox or a command has them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "images/image.pb.h"

namespace splox {

using Variables = std::map<std::string, std::string>;

inline constexpr char kSystemPath[] =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// Where programs in a sandbox find the `splox` package.
inline constexpr char kNodesPythonPath[] = "/run/splox/python";

// Returns the image's variables, except those that describe the image's own user, such as HOME.
Variables VariablesOf(const images::Image& image);

// If the kernel could not pass one of the variables to a program, this returns the reason.
std::optional<std::string> FindProblem(const Variables& variables);

}  // namespace splox

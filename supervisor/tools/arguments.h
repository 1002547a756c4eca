// Checks a call's arguments against the part of JSON Schema that tools use.
#pragma once

#include <optional>
#include <string>

#include "toolhost/tool.h"

namespace splox {

// What is wrong with the arguments, written for the model that made the call.
std::optional<std::string> FindProblem(const Tool& tool, const Json& arguments);

void FillDefaults(const Tool& tool, Json& arguments);

}  // namespace splox

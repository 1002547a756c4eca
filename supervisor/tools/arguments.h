// Checks a call's arguments against the part of JSON Schema that tools use.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "toolhost/tool.h"

namespace splox {

// What is wrong with the arguments, written for the model that made the call. An own tool's schema
// comes from the sandbox, and can make a check take any time, so it fails after using the processor
// for `longest`.
std::optional<std::string> FindProblem(const Tool& tool, const Json& arguments,
                                       std::chrono::milliseconds longest = std::chrono::seconds(2));

// Whether its text is certainly longer than that. It looks at no more than that much of the value.
bool IsLongerThan(const Json& value, size_t bytes);

void FillDefaults(const Tool& tool, Json& arguments);

}  // namespace splox

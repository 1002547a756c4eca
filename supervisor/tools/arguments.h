// Checks a call's arguments against the part of JSON Schema that tools use.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "toolhost/tool.h"

namespace splox {

// Returns what is wrong with the arguments, in words for the model that made the call. An own
// tool's schema comes from the sandbox and could make the check take any time, so the check fails
// after it has used the processor for `longest`.
std::optional<std::string> FindProblem(const Tool& tool, const Json& arguments,
                                       std::chrono::milliseconds longest = std::chrono::seconds(2));

// Returns the arguments without each null that was given for an optional argument or field whose
// schema does not take null, so that the default applies. All else stays as it was written.
std::string WithoutNullOptions(const Tool& tool, std::string_view arguments);

// Whether the value's text is certainly longer than `bytes`. It reads no more of the value than
// that.
bool IsLongerThan(const Json& value, size_t bytes);

void FillDefaults(const Tool& tool, Json& arguments);

}  // namespace splox

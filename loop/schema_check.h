// Checks a value against a JSON schema.
#pragma once

#include <string>

#include "loop/json.h"

namespace splox::loop {

// The first fault of `value`, which is called "answer" there, or empty if it matches. The schema is
// of draft 2020-12 or draft 7. Throws if it asks for something that cannot be checked, so that no
// value passes unchecked.
std::string FindSchemaFault(const Json& value, const Json& schema);

}  // namespace splox::loop

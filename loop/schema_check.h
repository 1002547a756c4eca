// Checks a value against a JSON schema.
#pragma once

#include <string>

#include "loop/json.h"

namespace splox::loop {

// Describes the first mismatch, calling the value "answer", or returns an empty string if `value`
// matches. The schema is of draft 2020-12 or draft 7. Throws if the schema asks for something that
// cannot be checked, so that no value passes unchecked.
std::string FindSchemaFault(const Json& value, const Json& schema);

}  // namespace splox::loop

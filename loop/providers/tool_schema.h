// Rewrites a tool's input schema into the form that every provider accepts.
#pragma once

#include <string>

#include "loop/json.h"

namespace splox::loop {

// Providers want one object at the root, and refuse anyOf, oneOf, allOf and $ref there. The result
// has the properties of all the branches, and requires what every alternative requires. So it
// allows more than `schema` does, and a call must still be checked against `schema`.
Json AsObjectSchema(const std::string& schema);

}  // namespace splox::loop

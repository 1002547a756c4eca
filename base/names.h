// Checks the names that users choose.
#pragma once

#include <string>
#include <string_view>

#include "base/random.h"

namespace splox {

// Fails unless `name` is fit to name a `noun`, such as "sandbox".
void CheckName(std::string_view noun, std::string_view name);

}  // namespace splox

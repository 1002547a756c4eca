// Values that nobody can guess, from the kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace splox {

uint64_t RandomNumber();

// Returns `bytes` random bytes, in hexadecimal.
std::string RandomId(size_t bytes);

}  // namespace splox

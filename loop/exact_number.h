// Arithmetic on JSON numbers without rounding. Each stands for the decimal that it is written as,
// so 0.3 is three times 0.1, and an integer may have any length.
#pragma once

#include <string>

#include "loop/json.h"

namespace splox::loop {

// An integer beyond 64 bits is held as its text, and counts too.
inline bool IsNumber(const Json& value) { return value.is_number() || value.is_binary(); }

// Below zero, zero or above zero, as `left - right` is.
int CompareNumbers(const Json& left, const Json& right);

// `step` is not zero.
bool IsMultiple(const Json& number, const Json& step);

// Equal numbers give the same text, however they are written.
std::string CanonicalNumber(const Json& number);

}  // namespace splox::loop

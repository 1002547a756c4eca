// Arithmetic on JSON numbers without rounding. Each stands for the decimal that it is written as,
// so 0.3 is three times 0.1, and an integer may have any length.
#pragma once

#include <string>

#include "loop/json.h"

namespace splox::loop {

// An integer beyond 64 bits is stored as text in a binary value, and also counts as a number.
inline bool IsNumber(const Json& value) { return value.is_number() || value.is_binary(); }

// The result has the sign of `left - right`.
int CompareNumbers(const Json& left, const Json& right);

// `step` must not be zero.
bool IsMultiple(const Json& number, const Json& step);

// Equal numbers give the same text, however they are written.
std::string CanonicalNumber(const Json& number);

}  // namespace splox::loop

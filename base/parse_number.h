// Reading a number from a text that holds nothing else.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace splox {

// Empty unless all of `text` is a decimal number that `Number` can hold. It takes no "+" or space.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace splox

// White space and letter case, as ASCII has them. Every other byte stays as it is.
#pragma once

#include <string>
#include <string_view>

namespace splox {

// Without the spaces, tabs and line ends at either end. The view points into `text`.
std::string_view TrimmedView(std::string_view text);
inline std::string Trimmed(std::string_view text) { return std::string(TrimmedView(text)); }

inline bool IsBlank(std::string_view text) { return TrimmedView(text).empty(); }

std::string Lowercase(std::string_view text);
std::string Uppercase(std::string_view text);

}  // namespace splox

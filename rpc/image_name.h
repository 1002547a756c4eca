// The rule for the names of images.
#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

namespace splox::rpc {

// The error for an invalid name is that name, followed by this text.
inline constexpr char kNoImageName[] =
    " cannot name an image. Use 1 to 255 ASCII letters, digits and \"._-:/@\", and start with a "
    "letter or digit.";

inline bool IsImageName(std::string_view name) {
  const auto fits = [](unsigned char c) {
    return isalnum(c) ||
           std::string_view("._-:/@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= 255 && std::ranges::all_of(name, fits) && isalnum(name[0]);
}

}  // namespace splox::rpc

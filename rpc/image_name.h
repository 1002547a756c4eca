// The rule for the names of images.
#pragma once

#include <algorithm>
#include <cctype>
#include <string>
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

// Leaves out what a name implies. Two names with the same short form mean the same image.
inline std::string_view ShortImageName(std::string_view name) {
  for (const std::string_view start : {"docker.io/", "library/"}) {
    if (name.starts_with(start)) name.remove_prefix(start.size());
  }
  return name.ends_with(":latest") ? name.substr(0, name.rfind(':')) : name;
}

// The tenant in NAME@TENANT. Empty for any other name, such as NAME@sha256:DIGEST.
inline std::string BuilderOfImage(std::string_view name) {
  const size_t last = name.find_last_of("@:/");
  return std::string(last != name.npos && name[last] == '@' ? name.substr(last + 1) : "");
}

}  // namespace splox::rpc

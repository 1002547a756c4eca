// Percent-encoding, as URLs and HTTP headers use it.
#pragma once

#include <string>
#include <string_view>

namespace splox {

// With %XX for every byte but ASCII letters, digits, "-._~" and those in `kept`.
inline std::string ToPercent(std::string_view text, std::string_view kept = "") {
  constexpr std::string_view kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (kPlain.find(c) != std::string_view::npos || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return encoded;
}

}  // namespace splox

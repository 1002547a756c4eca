// Uuids, which name MCP servers.
#pragma once

#include <cctype>
#include <optional>
#include <string>
#include <string_view>

namespace splox {

// In lower case, if `text` is a uuid.
inline std::optional<std::string> ParseUuid(std::string_view text) {
  std::string uuid = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  if (text.size() != uuid.size()) return std::nullopt;
  for (size_t i = 0; const unsigned char c : text) {
    if (uuid[i] == '-' ? c != '-' : !std::isxdigit(c)) return std::nullopt;
    uuid[i++] = static_cast<char>(std::tolower(c));
  }
  return uuid;
}

}  // namespace splox

// Parses the "@NAME" at the start of a message.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace splox::rpc {

struct Mention {
  std::string name;  // Empty if there is none.
  std::string rest;
};

// A comma or a colon may follow the name.
inline Mention ReadMention(std::string_view message) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto from = [&](size_t at) { return message.substr(std::min(at, message.size())); };
  message = from(message.find_first_not_of(kSpace));
  if (!message.starts_with('@')) return {};
  const size_t end = std::min(message.find_first_of(" \t\r\n,:"), message.size());
  return {std::string(message.substr(1, end - 1)),
          std::string(from(message.find_first_not_of(kSpace, end + 1)))};
}

}  // namespace splox::rpc

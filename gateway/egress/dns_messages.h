// Reads the question of a DNS query, and writes the answer to it (RFC 1035).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace splox::gateway {

struct DnsQuestion {
  // Empty unless the query is a standard one with a single question.
  static std::optional<DnsQuestion> Read(std::string_view query);

  // The answer that the name has this IPv4 address and no other record, or for zero that there is
  // no such name.
  std::string Answer(uint32_t address) const;

  std::string name;
  bool wants_ipv4 = false;
  std::string start;  // The query up to the end of the question.
};

}  // namespace splox::gateway

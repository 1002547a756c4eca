// The hosts and addresses that --allow and the config name, and how they are parsed.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace splox::network {

// An address, or a block of them. IPv4 is held in its IPv6 form, so both spellings are one.
struct Range {
  // From ADDRESS or ADDRESS/BITS.
  static std::optional<Range> Parse(const std::string& text);

  bool is_ipv4() const;
  bool is_single() const { return bits == 128; }
  bool Contains(const Range& other) const;
  std::string Text() const;
  bool operator==(const Range&) const = default;

  std::array<uint8_t, 16> bytes{};
  int bits = 128;
};

struct Rule {
  // Fails, saying what a rule looks like.
  static Rule Parse(const std::string& text);

  // For one host, as a client has named it. Empty if that is no name or address.
  static std::optional<Rule> For(const std::string& host, uint16_t port);

  // Whether it matches all that `other` does. Policy has the last word on addresses.
  bool Covers(const Rule& other) const;

  std::string Host() const { return range ? range->Text() : name; }
  std::string Text() const;
  bool operator==(const Rule&) const = default;

  std::string name;  // In lower case: NAME, *.NAME or *. Empty with a range.
  std::optional<Range> range;
  uint16_t port = 0;  // Zero is any.
};

using Rules = std::vector<Rule>;

bool AnyCovers(const Rules& rules, const Rule& other);

}  // namespace splox::network

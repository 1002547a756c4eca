// The hosts and addresses that --allow and the config name, and how they are parsed.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace splox::network {

// An IP address or a CIDR block. IPv4 is stored in its IPv6-mapped form, so that both spellings of
// an address compare equal.
struct Range {
  // Parses ADDRESS or ADDRESS/BITS.
  static std::optional<Range> Parse(const std::string& text);

  bool is_ipv4() const;
  bool is_single() const { return bits == 128; }
  bool Contains(const Range& other) const;
  std::string Text() const;
  bool operator==(const Range&) const = default;

  std::array<uint8_t, 16> bytes{};
  int bits = 128;
};

// The name by which a sandbox reaches the node's loopback. No wildcard matches it.
inline constexpr char kNodesName[] = "host.internal";

// A host name, a wildcard or a range of addresses that may be reached, with an optional port.
struct Rule {
  // For invalid text, fails with a message that shows the valid forms.
  static Rule Parse(const std::string& text);

  // Returns the rule for exactly that host and port, or nothing if `host` is not a name or address.
  static std::optional<Rule> For(const std::string& host, uint16_t port);

  // Whether this rule matches everything that `other` matches. network::Policy may still refuse an
  // address that a rule matches.
  bool Covers(const Rule& other) const;

  bool is_for_node() const { return name == kNodesName; }
  std::string Host() const { return range ? range->Text() : name; }
  std::string Text() const;
  bool operator==(const Rule&) const = default;

  std::string name;  // In lower case: NAME, *.NAME or *. Empty if `range` is set.
  std::optional<Range> range;
  uint16_t port = 0;  // Zero matches any port.
};

using Rules = std::vector<Rule>;

bool AnyCovers(const Rules& rules, const Rule& other);

}  // namespace splox::network

#include "supervisor/config/network_rules.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "base/errors.h"
#include "base/wording.h"

namespace splox::network {
namespace {

constexpr int kBitsBeforeIpv4 = 96;
constexpr Range kAllOfIpv4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, kBitsBeforeIpv4};
constexpr size_t kLongestHostName = 253;

std::optional<int> ParseUpTo(std::string_view text, int most) {
  int number = -1;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  const bool fits = error == std::errc() && stop == text.end() && number >= 0 && number <= most;
  return fits ? std::optional(number) : std::nullopt;
}

Range Widened(Range range, int bits) {
  for (int bit = range.bits = bits; bit < 128; ++bit) range.bytes[bit / 8] &= ~(0x80 >> bit % 8);
  return range;
}

// Returns an empty string if the text is not a host name. A name that ends in a number is refused,
// because it is a mistyped or disguised IP address.
std::string NormalHostName(std::string name) {
  if (name.ends_with('.')) name.pop_back();
  for (char& c : name) c = static_cast<char>(tolower(static_cast<unsigned char>(c)));
  const bool fits =
      !name.empty() && name.size() <= kLongestHostName &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == name.npos &&
      ("." + name + ".").find("..") == name.npos &&
      name.find_first_not_of("0123456789", name.rfind('.') + 1) != name.npos;
  return fits ? name : "";
}

}  // namespace

std::optional<Range> Range::Parse(const std::string& text) {
  const size_t slash = text.find('/');
  const std::string address = text.substr(0, slash);
  Range range = kAllOfIpv4;
  int skipped = kBitsBeforeIpv4;
  if (address.find('\0') != std::string::npos) return std::nullopt;
  if (inet_pton(AF_INET, address.c_str(), &range.bytes[kBitsBeforeIpv4 / 8]) != 1) {
    if (inet_pton(AF_INET6, address.c_str(), range.bytes.data()) != 1) return std::nullopt;
    skipped = 0;
  }
  const std::optional<int> bits =
      slash == std::string::npos ? 128 - skipped : ParseUpTo(text.substr(slash + 1), 128 - skipped);
  return bits ? std::optional(Widened(range, skipped + *bits)) : std::nullopt;
}

bool Range::is_ipv4() const {
  return bits >= kBitsBeforeIpv4 && Widened(*this, kBitsBeforeIpv4) == kAllOfIpv4;
}

bool Range::Contains(const Range& other) const {
  return is_ipv4() == other.is_ipv4() && bits <= other.bits && Widened(other, bits) == *this;
}

std::string Range::Text() const {
  const int skipped = is_ipv4() ? kBitsBeforeIpv4 : 0;
  char address[INET6_ADDRSTRLEN];
  inet_ntop(is_ipv4() ? AF_INET : AF_INET6, &bytes[skipped / 8], address, sizeof address);
  return address + (is_single() ? "" : "/" + std::to_string(bits - skipped));
}

Rule Rule::Parse(const std::string& text) {
  const auto refuse = [&text](const char* why) { Fail(Quoted(text) + " is no rule: " + why); };
  if (text.find("://") != std::string::npos) refuse("give only the host, such as example.com:443.");
  Rule rule;
  std::string host = text;
  if (const size_t colon = text.rfind(':');
      colon != text.npos && (text.find(':') == colon || text[colon - 1] == ']')) {
    rule.port = ParseUpTo(std::string_view(text).substr(colon + 1), UINT16_MAX).value_or(0);
    if (rule.port == 0) refuse("a port is a number from 1 to 65535.");
    host.erase(colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  rule.range = Range::Parse(host);
  if (rule.range &&
      Range::Parse(host.substr(0, host.find('/'))).value().bytes != rule.range->bytes) {
    refuse(("give the block as " + rule.range->Text() + ", or the address alone.").c_str());
  }
  if (rule.range) return rule;
  const std::string wildcard = host.starts_with("*.") ? "*." : "";
  rule.name = host == "*" ? host : wildcard + NormalHostName(host.substr(wildcard.size()));
  if (rule.name != wildcard) return rule;
  if (std::ranges::any_of(host, [](unsigned char c) { return !isascii(c); })) {
    refuse("write an international name in its ASCII form, which starts with xn--.");
  }
  refuse("use a name, *.name, *, an address or address/bits, with :port or without.");
  return rule;
}

std::optional<Rule> Rule::For(const std::string& host, uint16_t port) {
  const std::optional<Range> address = Range::Parse(host);
  Rule rule{address ? "" : NormalHostName(host), address, port};
  const bool is_one_host = address ? host.find('/') == host.npos : !rule.name.empty();
  return is_one_host && port != 0 ? std::optional(rule) : std::nullopt;
}

bool Rule::Covers(const Rule& other) const {
  if (port != 0 && port != other.port) return false;
  if (other.is_for_node()) return is_for_node();
  if (name == "*") return true;
  if (range || other.range) return range && other.range && range->Contains(*other.range);
  return name == other.name || (name.starts_with('*') && other.name.ends_with(name.substr(1)));
}

std::string Rule::Text() const {
  if (port == 0) return Host();
  return (range && !range->is_ipv4() ? "[" + Host() + "]" : Host()) + ":" + std::to_string(port);
}

bool AnyCovers(const Rules& rules, const Rule& other) {
  return std::ranges::any_of(rules, [&](const Rule& rule) { return rule.Covers(other); });
}

}  // namespace splox::network

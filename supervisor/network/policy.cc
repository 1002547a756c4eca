#include "supervisor/network/policy.h"

#include <ifaddrs.h>
#include <netdb.h>

#include <algorithm>

#include "base/errors.h"

namespace splox::network {
namespace {

constexpr struct {
  const char* what;
  const char* ranges[10];
} kSpecial[] = {
    {"a loopback address", {"127.0.0.0/8", "::1", "0.0.0.0/8", "::/96"}},
    {"a private address",
     {"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10"}},
    {"a link-local address", {"169.254.0.0/16", "fe80::/10"}},
    {"a special address",
     {"192.0.0.0/24", "198.18.0.0/15", "224.0.0.0/3", "ff00::/8",
      "168.63.129.16",                               // Azure's agent of the host.
      "64:ff9b:1::/48", "2001::/32", "2002::/16"}},  // These lead to any IPv4 address.
};

// Returns the IPv4 range to which a NAT64 would translate `range`.
Range Translated(Range range) {
  static const Range kNat64 = Range::Parse("64:ff9b::/96").value();
  if (!kNat64.Contains(range)) return range;
  Range ipv4 = Range::Parse("0.0.0.0").value();
  std::copy(range.bytes.end() - 4, range.bytes.end(), ipv4.bytes.end() - 4);
  ipv4.bits = range.bits;
  return ipv4;
}

}  // namespace

std::span<const Guarded> SpecialRanges() {
  static const std::vector<Guarded> kRanges = [] {
    std::vector<Guarded> all;
    for (const auto& [what, ranges] : kSpecial) {
      for (const char* text : ranges) {
        if (text != nullptr) all.push_back({Range::Parse(text).value(), what});
      }
    }
    return all;
  }();
  return kRanges;
}

std::vector<Range> OwnAddresses() {
  ifaddrs* first = nullptr;
  Check(getifaddrs(&first), "list the node's addresses");
  KJ_DEFER(freeifaddrs(first));
  std::vector<Range> own;
  for (const ifaddrs* at = first; at != nullptr; at = at->ifa_next) {
    char text[NI_MAXHOST] = {};
    if (at->ifa_addr == nullptr) continue;
    getnameinfo(at->ifa_addr, sizeof(sockaddr_in6), text, sizeof text, nullptr, 0, NI_NUMERICHOST);
    if (const std::optional<Range> address = Range::Parse(text)) own.push_back(*address);
  }
  return own;
}

Policy::Policy(const std::vector<Range>& own, const Range& sandboxes) {
  for (const Range& address : own) guarded_.push_back({address, "an address of the node itself"});
  guarded_.push_back({sandboxes, "the address of a sandbox"});
  guarded_.insert(guarded_.end(), SpecialRanges().begin(), SpecialRanges().end());
}

std::optional<Guarded> Policy::GuardOf(const Range& range) const {
  const Range meant = Translated(range);
  std::optional<Guarded> narrowest;
  for (const Guarded& guard : guarded_) {
    const bool is_narrower = !narrowest || guard.range.bits > narrowest->range.bits;
    if (is_narrower && guard.range.Contains(meant)) narrowest = guard;
  }
  return narrowest;
}

bool Policy::Permits(const Rules& rules, const Range& range, uint16_t port) const {
  const std::optional<Guarded> guard = GuardOf(range);
  return !guard || std::ranges::any_of(rules, [&](const Rule& rule) {
    return rule.range && rule.Covers({"", range, port}) && rule.range->bits >= guard->range.bits;
  });
}

bool Policy::Grants(const Rules& granted, const Rule& rule) const {
  return AnyCovers(granted, rule) && (!rule.range || Permits(granted, *rule.range, rule.port));
}

}  // namespace splox::network

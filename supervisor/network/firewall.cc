#include "supervisor/network/firewall.h"

#include "base/errors.h"
#include "base/wording.h"
#include "supervisor/network/policy.h"

namespace splox::network {
namespace {

constexpr char kRefuse[] = " reject with icmpx type admin-prohibited\n";

template <typename Wanted>
std::string Exceptions(const std::map<std::string, Firewall::Link>& links, Wanted wanted) {
  std::string text;
  for (const auto& [name, link] : links) {
    for (const Rule& rule : link.rules) {
      if (!rule.range || !rule.range->is_ipv4() || !wanted(*rule.range)) continue;
      text += "iifname \"" + name + "\" ip daddr " + rule.range->Text();
      if (rule.port != 0)
        text += " meta l4proto { tcp, udp } th dport " + std::to_string(rule.port);
      text += " accept\n";
    }
  }
  return text;
}

// Says in nftables what Policy::Permits says, from the narrowest guarded ranges to the widest.
// Every packet is judged, so revoking a rule ends the connections that it allowed.
std::string FromSandbox(const Firewall& wall) {
  std::vector<std::string> special;
  for (const Guarded& guard : SpecialRanges()) {
    if (guard.range.is_ipv4()) special.push_back(guard.range.Text());
  }
  const Policy policy({}, wall.sandboxes);
  const auto names_sandboxes = [&](const Range& range) { return wall.sandboxes.Contains(range); };
  return "meta nfproto != ipv4 drop\n"
         "fib saddr . iif oif missing drop\n"
         "ct direction reply accept\n" +
         Exceptions(wall.links, [](const Range& range) { return range.is_single(); }) +
         "fib daddr type != unicast" + kRefuse +
         Exceptions(wall.links,
                    [&](auto& range) { return !range.is_single() && names_sandboxes(range); }) +
         "ip daddr " + wall.sandboxes.Text() + kRefuse +
         Exceptions(wall.links,
                    [&](auto& range) { return !range.is_single() && policy.GuardOf(range); }) +
         "ip daddr { " + Join(special) + " }" + kRefuse;
}

// The mark is cleared, so that the host's own routing rules do not act on it.
std::string RestoreSources(const Firewall& wall) {
  std::string pairs;
  for (const auto& [name, link] : wall.links) {
    pairs += kj::str('"', name, "\" . ", link.mark, " : ", link.address, ", ").cStr();
  }
  return "ip saddr set iifname . meta mark map { " + pairs + "} meta mark set 0\n";
}

std::string MarkAdmitted(const Firewall& wall) {
  std::string pairs;
  for (const auto& [name, link] : wall.links) {
    pairs += kj::str('"', name, "\" : ", link.mark, ", ").cStr();
  }
  return "meta mark set oifname map { " + pairs + "}\n";
}

std::string Chain(const std::string& name, const std::string& body) {
  return "chain " + name + " {\n" + body + "}\n";
}

}  // namespace

std::string Firewall::Script() const {
  const std::string named = " table inet " + table + "\n";
  if (links.empty()) return "add" + named + "delete" + named;
  const std::string ours = "\"" + link_prefix + "*\"";
  // "unseal" comes after fragments are joined, and before anything looks at their source.
  // "prerouting" comes after connection tracking, and before anyone's port forwarding.
  return "add" + named + "flush" + named + "table inet " + table + " {\n" +
         Chain("from_sandbox", FromSandbox(*this)) +
         Chain("unseal",
               "type filter hook prerouting priority raw - 50\n" + RestoreSources(*this)) +
         Chain("prerouting", "type filter hook prerouting priority mangle\niifname " + ours +
                                 " jump from_sandbox\n") +
         Chain("forward", "type filter hook forward priority filter\noifname " + ours +
                              " iifname != " + ours +
                              " ct state != { established, related } drop\n") +
         Chain("postrouting", "type nat hook postrouting priority srcnat\niifname " + ours +
                                  " oifname != " + ours + " masquerade\n") +
         Chain("admit",
               "type filter hook postrouting priority srcnat + 50\n" + MarkAdmitted(*this)) +
         "}\n";
}

}  // namespace splox::network

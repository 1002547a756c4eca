#include "supervisor/sandboxes/spec/network_spec.h"

#include <algorithm>

#include "base/errors.h"
#include "base/wording.h"
#include "rpc/wire.h"

namespace splox {
namespace {

using network::Rule;

constexpr size_t kMostRules = 1024;

NetworkSpec WithRules(NetworkSpec spec, rpc::Network kind, capnp::List<capnp::Text>::Reader allow) {
  if (kind > rpc::Network::ROUTED) Fail("this node does not know that kind of network");
  if (kind == rpc::Network::NONE && allow.size() > 0) {
    Fail("--net none reaches nothing, so it cannot go with --allow. Leave out one of them.");
  }
  if (kind == rpc::Network::NONE) return {};
  if (kind != rpc::Network::IMPLIED) spec.kind = kind;
  if (spec.is_none() && allow.size() > 0) spec.kind = rpc::Network::ALLOW;
  if (spec.rules.size() + allow.size() > kMostRules) Fail("a sandbox takes at most 1024 rules");
  for (const auto text : allow) {
    const Rule rule = Rule::Parse(FromWire(text));
    if (std::ranges::count(spec.rules, rule) == 0) spec.rules.push_back(rule);
  }
  return spec;
}

void RequireAddresses(const NetworkSpec& spec) {
  for (const Rule& rule : spec.rules) {
    if (!spec.is_routed() || rule.is_for_node() || (rule.range && rule.range->is_ipv4())) continue;
    Fail("--net routed reaches every public host, and its rules are IPv4 addresses, unlike " +
         rule.Text() + ". Do without that rule, or use --net allow.");
  }
}

}  // namespace

NetworkSpec NetworkSpec::Read(rpc::SandboxSpec::Reader wire) { return NetworkSpec().Widened(wire); }

NetworkSpec NetworkSpec::Widened(rpc::SandboxSpec::Reader wire) const {
  NetworkSpec spec = WithRules(*this, wire.getNetwork(), wire.getAllow());
  RequireAddresses(spec);
  return spec;
}

NetworkSpec NetworkSpec::Changed(rpc::Sandbox::ChangeNetworkParams::Reader change) const {
  NetworkSpec spec = *this;
  for (const auto text : change.getRevoke()) {
    const Rule rule = Rule::Parse(FromWire(text));
    if (std::erase(spec.rules, rule) > 0) continue;
    Fail("the sandbox has no rule " + rule.Text() + ". Its network is: " + Abbreviate(Text()));
  }
  spec = WithRules(std::move(spec), change.getNetwork(), change.getAllow());
  RequireAddresses(spec);
  return spec;
}

void NetworkSpec::Write(rpc::SandboxSpec::Builder wire) const {
  wire.setNetwork(kind);
  auto texts = wire.initAllow(rules.size());
  for (size_t i = 0; i < rules.size(); ++i) texts.set(i, rules[i].Text());
}

std::string NetworkSpec::Text() const {
  std::string text = is_none() ? "none" : is_routed() ? "routed" : "allow";
  for (const Rule& rule : rules) text += " " + rule.Text();
  return text;
}

}  // namespace splox

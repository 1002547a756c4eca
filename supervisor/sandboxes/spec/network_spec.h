// The part of a sandbox's spec that says what its network may reach.
#pragma once

#include "rpc/node.capnp.h"
#include "supervisor/config/network_rules.h"

namespace splox {

struct NetworkSpec {
  // Both fail if a rule does not suit the kind of network, such as a host name with `routed`.
  static NetworkSpec Read(rpc::SandboxSpec::Reader wire);
  NetworkSpec Changed(rpc::Sandbox::ChangeNetworkParams::Reader change) const;

  // This network with the kind that `wire` names, if any, and with its rules added.
  NetworkSpec Widened(rpc::SandboxSpec::Reader wire) const;

  void Write(rpc::SandboxSpec::Builder wire) const;

  // The kind and the rules in one line, for the audit log and for messages.
  std::string Text() const;

  bool is_none() const { return kind == rpc::Network::NONE; }
  bool is_routed() const { return kind == rpc::Network::ROUTED; }
  bool operator==(const NetworkSpec&) const = default;

  rpc::Network kind = rpc::Network::NONE;
  network::Rules rules;
};

}  // namespace splox

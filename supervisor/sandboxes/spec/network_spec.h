// The part of a sandbox's spec that says what its network may reach.
#pragma once

#include "rpc/node.capnp.h"
#include "supervisor/config/network_rules.h"

namespace splox {

struct NetworkSpec {
  // Both fail for rules that cannot go with the kind.
  static NetworkSpec Read(rpc::SandboxSpec::Reader wire);
  NetworkSpec Changed(rpc::Sandbox::ChangeNetworkParams::Reader change) const;

  void Write(rpc::SandboxSpec::Builder wire) const;

  // For the audit log.
  std::string Text() const;

  bool is_none() const { return kind == rpc::Network::NONE; }
  bool is_routed() const { return kind == rpc::Network::ROUTED; }

  rpc::Network kind = rpc::Network::NONE;
  network::Rules rules;
};

}  // namespace splox

// A sandbox's spec: what it is built from, and which limits it has.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jail/host/cgroups.h"
#include "rpc/node.capnp.h"
#include "supervisor/config/config.h"
#include "supervisor/images/variables.h"
#include "supervisor/sandboxes/spec/network_spec.h"

namespace splox {

using Labels = std::map<std::string, std::string>;

struct MountSpec {
  std::string source;
  std::string target;
  bool writable = false;
};

struct GitSource {
  std::string url;  // Empty if there is none.
  std::string ref;
};

// rpc::SandboxSpec as plain data.
struct Spec {
  bool has_harness() const { return harness || own_harness || !harness_git.url.empty(); }

  std::string image;
  std::optional<MountSpec> harness;
  GitSource harness_git;
  std::vector<MountSpec> mounts;
  jail::Limits limits;
  uint64_t disk_bytes = 0;
  Variables env;
  bool debugging = false;
  std::set<std::string> secrets;
  Labels labels;
  double idle_seconds = 0;
  bool own_harness = false;
  NetworkSpec network;
  std::string image_id;  // Empty for `host`.
  std::string memory_scope;
  std::string copy_of;  // What an own harness was copied from.
};

Spec ReadSpec(rpc::SandboxSpec::Reader wire);
void WriteSpec(const Spec& spec, rpc::SandboxSpec::Builder wire);
std::string SerializeSpec(const Spec& spec);
Labels ReadLabels(capnp::List<rpc::Label>::Reader wire);
Variables ReadVariables(capnp::List<rpc::Variable>::Reader wire);

// What a sandbox is given of the host and the node.
std::string DescribeAccess(const Spec& spec);

// Fills in the defaults, but not `image_id`, and refuses what cannot be built.
Spec Resolve(Spec asked, bool ephemeral, const Config& config);

}  // namespace splox

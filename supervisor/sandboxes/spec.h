#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jail/host/cgroups.h"
#include "rpc/node.capnp.h"
#include "supervisor/config.h"

namespace splox {

using Variables = std::map<std::string, std::string>;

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
  bool has_harness() const { return harness || !harness_git.url.empty(); }

  std::string image;
  std::optional<MountSpec> harness;
  GitSource harness_git;
  std::vector<MountSpec> mounts;
  jail::Limits limits;
  uint64_t disk_bytes = 0;
  Variables env;
  bool debugging = false;
  std::set<std::string> secrets;
};

Spec ReadSpec(rpc::SandboxSpec::Reader wire);
void WriteSpec(const Spec& spec, rpc::SandboxSpec::Builder wire);
Variables ReadVariables(capnp::List<rpc::Variable>::Reader wire);

// Fills in the defaults, and refuses what cannot be built.
Spec Resolve(Spec asked, bool ephemeral, const Config& config);

}  // namespace splox

// A sandbox's spec says what the sandbox is built from, what it may reach, and which limits it has.
// The rules for each field are in the table of fields.h.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "jail/host/cgroups.h"
#include "jail/protocol/login.h"
#include "rpc/node.capnp.h"
#include "supervisor/config/config.h"
#include "supervisor/images/variables.h"
#include "supervisor/sandboxes/spec/network_spec.h"

namespace splox {

using Labels = std::map<std::string, std::string>;

struct MountSpec {
  bool operator==(const MountSpec&) const = default;

  std::string source;
  std::string target;
  bool writable = false;
  // Set for an eval's trial, and never stored. See jail/setup/private_copy.h.
  bool private_copy = false;
};

struct GitSource {
  bool operator==(const GitSource&) const = default;

  std::string url;  // Empty if the harness does not come from git.
  std::string ref;
};

struct ServiceSpec {
  bool operator==(const ServiceSpec&) const = default;

  std::string command;
  std::string cwd;
  Variables env;
  std::string user;
};

// rpc::SandboxSpec as plain data. The schema documents the members, and each has a row in
// fields.cc.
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
  std::string image_id;  // Empty for the image `host`.
  std::string memory_scope;
  std::string copy_of;  // With `own_harness`, the place that the harness was copied from.
  std::string user;
  std::string workdir;
  jail::Login login;
  bool nested = false;
  std::vector<MountSpec> volumes;
  std::map<std::string, ServiceSpec> services;  // By name.

  // Set for a step of an image's build, and never stored. The sandbox then gets nothing of the
  // node's that could end up in the image: no tools, no variables, and no home of its own.
  bool is_bare = false;
};

// Fails if `wire` sets one of the schema fields in `names`, or for a nested one the field around
// it.
void RefuseFields(rpc::SandboxSpec::Reader wire, const std::vector<std::string>& names);

// Refuses a spec that sets a field for which the table has no row.
Spec ReadSpec(rpc::SandboxSpec::Reader wire);
void WriteSpec(const Spec& spec, rpc::SandboxSpec::Builder wire);
std::string SerializeSpec(const Spec& spec);
Labels ReadLabels(capnp::List<rpc::Label>::Reader wire);
Variables ReadVariables(capnp::List<rpc::Variable>::Reader wire);

// Returns the absolute form of a mount's target, without "." or a slash at its end.
std::string NormalTarget(const std::string& target, const jail::Login& login);

// Returns `base` with each field that `top` sets. Variables, labels and secrets are merged.
Spec MergeSpecs(Spec base, const Spec& top);

// Lists, for the audit log, what the spec lets a sandbox reach on the host and the node.
std::string DescribeAccess(const Spec& spec);

// Fills in the config's defaults, and refuses a spec that cannot be built. Set `image_id` and
// `login` first.
Spec Resolve(Spec asked, bool ephemeral, const Config& config);

}  // namespace splox

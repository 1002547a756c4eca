#include "supervisor/sandboxes/spec/shortfalls.h"

#include <algorithm>

#include "base/config_advice.h"

namespace splox {
namespace {

void RefuseIfLacking(const JailBuilder& jails, const Config& config, const char* lacks,
                     const std::string& key, bool in_spec) {
  const auto& shortfalls = jails.jailer().shortfalls();
  const auto found = std::ranges::find(shortfalls, lacks, &jail::Shortfall::lacks);
  if (found == shortfalls.end() || !(in_spec || config.sandbox_keys.contains(key))) return;
  const std::string setting =
      in_spec ? "--" + key : "`" + key + "` in [sandbox] of " + config.path.string();
  Fail("cannot enforce " + setting + ": " + found->cause + ". " + found->fix +
       " Or do without that limit." + (in_spec ? "" : kReloadAdvice));
}

// Without root, the node and its sandboxes share one uid. File permissions then cannot protect the
// node's socket, so the socket must not be visible in a sandbox.
void RefuseToShowState(const JailBuilder& jails, const std::string& source) {
  std::error_code missing;
  const std::filesystem::path shown = std::filesystem::canonical(source, missing);
  const std::filesystem::path state = std::filesystem::canonical(jails.state_dir());
  const auto [in_shown, in_state] = std::ranges::mismatch(shown, state);
  if (missing || (in_shown != shown.end() && in_state != state.end())) return;
  Fail("cannot mount " + source + ": it overlaps the state directory " + state.string() +
       ", through which the sandbox could command a node that runs without root. Mount another "
       "folder, or choose another --state-dir.");
}

}  // namespace

std::vector<jail::Shortfall> Shortfalls(const jail::Jailer& jailer, const network::Router& router) {
  std::vector<jail::Shortfall> found = jailer.shortfalls();
  try {
    if (router.has_links()) network::Router::RequireSupport();
  } catch (...) {
    found.push_back({"routing", "routed sandboxes are running", CurrentFailure()});
  }
  return found;
}

// Two limits need no check. The process limit falls back to RLIMIT_NPROC, and the size of an
// ephemeral sandbox's disk is always enforced.
void RefuseUnenforceable(const JailBuilder& jails, const Config& config, const Spec& asked,
                         bool ephemeral) {
  RefuseIfLacking(jails, config, jail::kLacksMemoryLimit, "memory", asked.limits.memory_bytes != 0);
  if (asked.limits.cpus != 0 || config.cpus != 0) {
    RefuseIfLacking(jails, config, jail::kLacksCpuLimit, "cpus", asked.limits.cpus != 0);
  }
  if (!ephemeral)
    RefuseIfLacking(jails, config, jail::kLacksDiskQuota, "disk", asked.disk_bytes != 0);
  if (asked.network.is_routed()) network::Router::RequireSupport();
  if (!jails.ids().shared()) return;
  if (asked.nested) Fail("--nested needs a node that runs as root.");
  if (asked.harness) RefuseToShowState(jails, asked.harness->source);
  for (const MountSpec& mount : asked.mounts) RefuseToShowState(jails, mount.source);
}

void RefuseLapsedLimits(const JailBuilder& jails, const Config& config, const Spec& resolved) {
  Spec asked = resolved;
  if (asked.limits.memory_bytes == config.memory) asked.limits.memory_bytes = 0;
  if (asked.disk_bytes == config.disk) asked.disk_bytes = 0;
  RefuseUnenforceable(jails, config, asked);
}

}  // namespace splox

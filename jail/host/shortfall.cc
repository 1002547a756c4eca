#include "jail/host/shortfall.h"

#include "base/host_root.h"
#include "jail/host/cgroups.h"

namespace splox::jail {
namespace {

constexpr char kRunAsRoot[] = "Run the node as root.";

constexpr struct {
  const char* controller;
  const char* lacks;
} kNeededControllers[] = {
    {"memory", kLacksMemoryLimit}, {"cpu", kLacksCpuLimit}, {"freezer", kLacksFreezer}};

Shortfall WithoutController(const char* lacks, const std::string& controller, const Cgroup& node) {
  const std::string missing = "the node's cgroup lacks the " + controller + " controller";
  if (IsHostRoot()) {
    return {lacks, missing,
            node.unified() ? "Under systemd, set Delegate=yes in the node's unit."
                           : "Mount that controller under /sys/fs/cgroup."};
  }
  if (!node.unified()) {
    return {lacks, "the node runs without root, and this host's cgroup v1 is not delegated to it",
            "Run the node as root, or boot with systemd.unified_cgroup_hierarchy=1."};
  }
  if (node.Directories().empty()) {
    return {lacks, "the node runs without root, and `systemd-run --user --scope` gave it no cgroup",
            "Start it from a login session that has the package dbus-user-session, not through su "
            "or sudo; or run it as root."};
  }
  return {lacks, missing,
          "Add Delegate=cpu memory pids with `sudo systemctl edit user@.service`, and log in "
          "again."};
}

}  // namespace

std::vector<Shortfall> FindShortfalls(const Cgroup& node) {
  std::vector<Shortfall> found;
  if (!IsHostRoot()) {
    found.push_back({kLacksIds,
                     "the node runs without root, so all sandboxes share its uid, and none has the "
                     "user root",
                     kRunAsRoot});
    found.push_back({kLacksDiskQuota,
                     "the node runs without root, so a named sandbox's disk is a plain directory",
                     "Run the node as root, or use an ephemeral sandbox."});
  }
  for (const auto& [controller, lacks] : kNeededControllers) {
    if (!node.Has(controller)) found.push_back(WithoutController(lacks, controller, node));
  }
  return found;
}

}  // namespace splox::jail

#include "cli/doctor/suspects.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/host_root.h"
#include "cli/node/locations.h"

namespace splox::cli::doctor {
namespace {

constexpr char kProfile[] = "/etc/apparmor.d/splox-node";
constexpr const char* kNamespaces[] = {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"};

std::string TextOf(const std::string& path) { return TryReadFile(path).value_or(""); }

bool SysctlIs(const std::string& path, const char* value) {
  return TextOf("/proc/sys/" + path) == value + std::string("\n");
}

Finding SwitchedOff(const std::string& kind, const std::string& sysctl, const char* value) {
  return {kind + " namespaces", Finding::kProblem, "they are switched off: " + sysctl + " is 0",
          "Run `sudo sysctl " + sysctl + "=" + value + "`, and keep that in /etc/sysctl.d."};
}

Finding AppArmorFinding() {
  const std::string programs = OwnExecutable().parent_path();
  const std::string load = std::string("`sudo apparmor_parser -r ") + kProfile + "`";
  const std::string shipped = TextOf(kProfile);
  std::string fix = "Load the node's profile: " + load + ".";
  if (shipped.find(" " + programs + "/") == std::string::npos) {
    fix = std::string("Use the splox-node package, whose profile ") + kProfile +
          " allows them to the node alone.\nFor this copy, add these lines to that file and run " +
          load + ":\n" + (shipped.empty() ? "  abi <abi/4.0>,\n" : "") +
          "  profile splox-node-local \"" + programs +
          "/splox-supervisor\" flags=(unconfined) {\n    userns,\n  }";
  }
  return {"AppArmor", Finding::kProblem,
          "it denies user namespaces to programs without a profile, as Ubuntu does from 24.04",
          fix};
}

// The kernel lets a user namespace mount a new /proc only if that would reveal nothing that a mount
// hides in the existing one.
std::string FirstMaskInProc() {
  std::istringstream mounts(TextOf("/proc/self/mounts"));
  for (std::string source, point, rest; mounts >> source >> point && getline(mounts, rest);) {
    if (point.starts_with("/proc/") && point != "/proc/sys/fs/binfmt_misc" &&
        point != "/proc/fs/nfsd") {
      return point;
    }
  }
  return "";
}

}  // namespace

Findings FindSuspects() {
  Findings found;
  for (const std::string kind : kNamespaces) {
    const std::string limit = "max_" + kind + "_namespaces";
    if (SysctlIs("user/" + limit, "0"))
      found.push_back(SwitchedOff(kind, "user." + limit, "16384"));
  }
  if (!IsHostRoot() && SysctlIs("kernel/unprivileged_userns_clone", "0")) {
    found.push_back(SwitchedOff("user", "kernel.unprivileged_userns_clone", "1"));
  }
  if (!IsHostRoot() && SysctlIs("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    found.push_back(AppArmorFinding());
  }
  if (const std::string mask = FirstMaskInProc(); !mask.empty()) {
    found.push_back({"/proc", Finding::kProblem,
                     "parts of it are masked, such as " + mask + ", so a sandbox gets none",
                     "In Docker, add --security-opt systempaths=unconfined. In a systemd unit, "
                     "remove ProtectKernelTunables and the like."});
  }
  if (IsHostRoot() && prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) == 0) {
    found.push_back({"capabilities", Finding::kProblem, "this root lacks CAP_SYS_ADMIN",
                     "In Docker, add --cap-add SYS_ADMIN. Or run the node as another user."});
  }
  if (prctl(PR_GET_SECCOMP) > 0) {
    found.push_back({"outer filter", Finding::kProblem,
                     "the node is itself under a seccomp filter, which may refuse namespaces",
                     "In Docker, add --security-opt seccomp=unconfined. In a systemd unit, remove "
                     "RestrictNamespaces and SystemCallFilter."});
  }
  return found;
}

}  // namespace splox::cli::doctor

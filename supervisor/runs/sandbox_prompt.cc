#include "supervisor/runs/sandbox_prompt.h"

#include <sys/utsname.h>

#include <sstream>

#include "base/descriptors.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kMostListedInPrompt = 40;

std::string ListForPrompt(std::vector<std::string> entries) {
  if (entries.size() <= kMostListedInPrompt) return Join(entries);
  const size_t more = entries.size() - kMostListedInPrompt;
  entries.resize(kMostListedInPrompt);
  return Join(entries) + " and " + std::to_string(more) + " more";
}

std::string ReadHostDistribution() {
  constexpr std::string_view kKey = "PRETTY_NAME=";
  std::istringstream lines(TryReadFile("/etc/os-release").value_or(""));
  for (std::string line; getline(lines, line);) {
    std::erase(line, '"');
    if (line.starts_with(kKey)) return line.substr(kKey.size());
  }
  return "Linux";
}

std::string DescribeSystem(const Spec& spec) {
  static const std::string kHostDistribution = ReadHostDistribution();
  utsname host{};
  uname(&host);
  const std::string system =
      spec.image_id.empty() ? kHostDistribution : "Linux, image " + WithoutTenant(spec.image);
  return system + ", " + host.machine;
}

std::string DescribeLimits(const Sandbox& sandbox) {
  const Spec& spec = sandbox.spec();
  std::ostringstream limits;
  limits << FormatSize(spec.limits.memory_bytes) << " of memory, ";
  if (spec.limits.cpus > 0)
    limits << spec.limits.cpus << (spec.limits.cpus > 1 ? " CPUs, " : " CPU, ");
  limits << spec.limits.pids << " processes";
  const jail::Jail* jail = sandbox.jail_if_any();
  if (jail != nullptr && jail->facts().disk_is_memory()) {
    limits << "; files count as memory";
  } else if (spec.disk_bytes > 0) {
    limits << ", " << FormatSize(spec.disk_bytes) << " of disk";
  }
  return limits.str();
}

}  // namespace

std::string DescribeNetwork(const NetworkSpec& network) {
  std::vector<std::string> rules;
  for (const network::Rule& rule : network.rules)
    rules.push_back(rule.Host() == "*" && rule.port == 0 ? "any public host" : rule.Text());
  if (network.is_routed()) {
    return "The network reaches any public host" +
           (rules.empty() ? "" : ", and " + ListForPrompt(rules)) + ".";
  }
  if (rules.empty()) return "There is no network.";
  return "The network reaches only " + ListForPrompt(rules) + ".";
}

std::string DescribeSandbox(const Sandbox& sandbox) {
  const Spec& spec = sandbox.spec();
  std::vector<std::string> mounts;
  bool may_write = false;
  const auto add = [&](const MountSpec& mount) {
    mounts.push_back(ValidText(mount.target) + (mount.writable ? " (writable)" : " (read-only)"));
    may_write |= mount.writable;
  };
  for (const MountSpec& mount : spec.mounts) add(mount);
  for (const MountSpec& volume : spec.volumes) add(volume);
  if (spec.harness) add(*spec.harness);

  std::string text = "# Sandbox\n\n" + DescribeSystem(spec) + ". You are `" + spec.login.name +
                     "`, in " + spec.login.workdir + ", where relative paths start.\n";
  if (spec.login.home != spec.login.workdir) text += "~ is " + spec.login.home + ".\n";
  if (!mounts.empty()) text += "Mounts: " + ListForPrompt(mounts) + ".\n";
  text += "Limits: " + DescribeLimits(sandbox) + ".\n";
  text += !sandbox.identity().ephemeral ? "Files outlast this run.\n"
          : may_write                   ? "Only files in writable mounts outlast this run.\n"
                                        : "No file outlasts this run.\n";
  return text + DescribeNetwork(spec.network) + "\nThe tools' manuals are in ~/tools.";
}

}  // namespace splox

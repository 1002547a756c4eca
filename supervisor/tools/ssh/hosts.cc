#include "supervisor/tools/ssh/hosts.h"

#include <algorithm>

#include "base/config_advice.h"
#include "base/wording.h"

namespace splox::ssh {
namespace {

bool MayUseHost(const Sandbox& sandbox, const SshConfig& host) {
  return !sandbox.tenant().empty() ||
         std::ranges::count(sandbox.spec().network.rules, host.address) > 0;
}

}  // namespace

std::map<std::string, SshConfig> HostsOf(Sandbox& sandbox) {
  std::map<std::string, SshConfig> hosts = sandbox.grants().config.ssh;
  std::erase_if(hosts, [&](const auto& entry) { return !MayUseHost(sandbox, entry.second); });
  return hosts;
}

std::string HowToGetHost(Sandbox& sandbox) {
  if (!sandbox.tenant().empty()) {
    return "The operator can grant a host with ssh in [clients." + sandbox.tenant() + "]." +
           kReloadAdvice;
  }
  std::vector<std::string> ways;
  for (const auto& [id, host] : sandbox.grants().config.ssh) {
    if (MayUseHost(sandbox, host)) continue;
    ways.push_back("ssh:" + id + " with `--allow " + host.address.Text() + "`");
  }
  return "The operator can add a host with [ssh.ID] in the config" +
         (ways.empty() ? "." : ", or give this sandbox " + Join(ways) + ".") + kReloadAdvice;
}

}  // namespace splox::ssh

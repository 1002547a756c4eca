#include "supervisor/network/stand_ins.h"

#include <fcntl.h>

#include "base/descriptors.h"
#include "base/host_program.h"
#include "jail/protocol/layout.h"

namespace splox::network {
namespace {

constexpr uint32_t kFirstStandIn = 0x7f800000,
                   kStandIns = 0x7fffff;  // All of 127.128.0.0/9 but its last.
constexpr size_t kMostStandIns = 4096;

uint32_t UsualStandIn(const std::string& name) {
  return kFirstStandIn + std::hash<std::string>()(name) % kStandIns;
}

}  // namespace

uint32_t StandIns::AddressOf(const std::string& name) {
  if (names_.size() == kMostStandIns) names_.clear();
  uint32_t address = UsualStandIn(name);
  while (names_.try_emplace(address, name).first->second != name)
    address = kFirstStandIn + (address - kFirstStandIn + 1) % kStandIns;
  return address;
}

std::string StandIns::NameOf(uint32_t address, const Rules& rules) const {
  if (const auto found = names_.find(address); found != names_.end()) return found->second;
  for (const Rule& rule : rules) {
    if (!rule.range && UsualStandIn(rule.name) == address) return rule.name;
  }
  return "";
}

kj::Promise<void> StandIns::Redirect(jail::Jail& jail) {
  if (redirected_network_ == jail.facts().network()) return redirected_.addBranch();
  auto install = [network = Open("/proc/" + std::to_string(jail.pid()) + "/ns/net", O_RDONLY)] {
    const std::string script =
        "table ip splox; delete table ip splox\n"
        "table ip splox { chain out { type nat hook output priority -100; "
        "ip daddr 127.128.0.0/9 meta l4proto tcp redirect to :" +
        std::to_string(jail::kProxyPort) + "; }; }\n";
    const Fd nft = FindSystemProgram("nft", "nftables");
    const Fd rules = MakeMemoryFile("rules", script);
    RunSystemProgram(
        {"nsenter", "--net=/proc/self/fd/3", "/proc/self/fd/5", "--file", "/proc/self/fd/4"},
        "util-linux", {network, rules, nft});
  };
  redirected_network_ = jail.facts().network();
  auto try_again_later = [this](kj::Exception&& failure) {
    redirected_network_ = 0;
    kj::throwFatalException(kj::mv(failure));
  };
  redirected_ = jail.loop().OnThread(std::move(install)).catch_(kj::mv(try_again_later)).fork();
  return redirected_.addBranch();
}

}  // namespace splox::network

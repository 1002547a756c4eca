#include "supervisor/network/router.h"

#include <fcntl.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>

#include "base/descriptors.h"
#include "base/host_root.h"
#include "base/log.h"
#include "base/wording.h"
#include "jail/host/veth.h"

namespace splox::network {
namespace {

constexpr size_t kIdDigitsInALinkName = 8;  // A link's name has at most 15 letters.
constexpr int kRoomForChanges = 64 << 20;   // A reload announces every rule.
constexpr double kRestoreAgainSeconds = 1;

// No two running sandboxes of a machine have the same user ids. An address is derived from those
// ids, and so needs no record.
uint16_t IndexOf(const jail::Jail& jail) { return jail.first_host_id() >> 16; }

std::string AddressIn(Range block, uint16_t index) {
  block.bytes[14] = index >> 8;
  block.bytes[15] = index & 0xff;
  block.bits = 128;
  return block.Text();
}

// Stray links are deleted before the table changes, so that no link is ever without its rules.
void Install(const Firewall& wall, const std::string& script) {
  for (const std::string& name : jail::LinksNamed(wall.link_prefix)) {
    if (!wall.links.contains(name)) jail::DeleteLink(name);
  }
  RunSystemProgram({"nft", "--file", "/proc/self/fd/3"}, "nftables",
                   {MakeMemoryFile("rules", script)});
}

Fd ListenToFirewall() {
  Fd changes =
      CheckFd(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_NETFILTER),
              "watch the firewall");
  setsockopt(changes, SOL_SOCKET, SO_RCVBUFFORCE, &kRoomForChanges, sizeof kRoomForChanges);
  const sockaddr_nl group{.nl_family = AF_NETLINK, .nl_groups = 1 << (NFNLGRP_NFTABLES - 1)};
  Check(bind(changes, reinterpret_cast<const sockaddr*>(&group), sizeof group),
        "watch the firewall");
  return changes;
}

// Reads all pending announcements of nftables. The node's own reload deletes rules too, but ends by
// adding some. A table that was deleted and made again may be an outdated copy from a saved
// ruleset.
bool HasLostRules(int changes, const std::string& table) {
  bool lost = false, deleted = false;
  alignas(nlmsghdr) char buffer[32 << 10];
  for (ssize_t size; (size = recv(changes, buffer, sizeof buffer, 0)) > 0 || errno == ENOBUFS;) {
    for (auto* at = reinterpret_cast<nlmsghdr*>(buffer); size > 0 && NLMSG_OK(at, size);
         at = NLMSG_NEXT(at, size)) {
      if (memmem(at, at->nlmsg_len, table.data(), table.size()) == nullptr) continue;
      const int type = NFNL_MSG_TYPE(at->nlmsg_type);
      if (type == NFT_MSG_NEWRULE) lost = false;
      deleted |= type == NFT_MSG_DELTABLE;
      lost |= type == NFT_MSG_DELCHAIN || type == NFT_MSG_DELRULE;
    }
  }
  return lost || deleted;
}

}  // namespace

Router::Router(EventLoop& loop, const std::string& node_id, Range sandboxes,
               std::filesystem::path marker)
    : loop_(loop),
      frame_{"splox_" + node_id, "spx" + node_id.substr(0, kIdDigitsInALinkName), sandboxes},
      marker_(std::move(marker)) {}

void Router::RequireSupport() {
  if (!IsHostRoot()) Fail("--net routed needs a node that runs as root. Use --net allow.");
  FindSystemProgram("nft", "nftables");
  if (ReadFile("/proc/sys/net/ipv4/ip_forward").starts_with('0')) {
    Fail(
        "--net routed needs the host to forward packets. Run `sysctl net.ipv4.ip_forward=1` and "
        "put that in /etc/sysctl.d, or use --net allow.");
  }
}

std::string Router::LinkName(const jail::Jail& jail) const {
  return frame_.link_prefix + kj::str(kj::hex(IndexOf(jail))).cStr();
}

std::string Router::AddressOf(const jail::Jail& jail) const {
  return links_.contains(LinkName(jail)) ? AddressIn(frame_.sandboxes, IndexOf(jail)) : "";
}

// A hash, so that the next supervisor finds the same mark for a sandbox that it adopts.
int32_t Router::MarkOf(const Link& link) const {
  std::string facts = frame_.table + " " + std::to_string(link.jail->pid());
  for (const Rule& rule : link.rules) facts += " " + rule.Text();
  return static_cast<int32_t>(std::hash<std::string>()(facts) % INT32_MAX) + 1;
}

kj::Promise<void> Router::Connect(jail::Jail& jail, Rules rules) {
  const bool is_new = !links_.contains(LinkName(jail));
  links_.insert_or_assign(LinkName(jail), Link{kj::addRef(jail), std::move(rules)});
  if (is_new) {
    loop_.Detach(
        jail.WhenEnded().then([this, held = kj::addRef(jail)] { return Disconnect(*held); }));
  }
  return InTurn(
      [this, held = kj::addRef(jail)]() mutable { return ApplyAndPlugIn(kj::mv(held)).Promise(); });
}

kj::Promise<void> Router::Disconnect(const jail::Jail& jail) {
  auto link = links_.extract(LinkName(jail));
  if (!link) return kj::READY_NOW;
  return InTurn([this, held = kj::mv(link.mapped().jail)] { return Apply().Promise(); });
}

kj::Promise<void> Router::Sweep() {
  if (!std::filesystem::exists(marker_)) return kj::READY_NOW;
  return InTurn([this] { return Apply().Promise(); });
}

kj::Promise<void> Router::InTurn(kj::Function<kj::Promise<void>()> work) {
  auto held = kj::heap(kj::mv(work));
  auto done =
      settled_.addBranch().then([&work = *held] { return work(); }).attach(kj::mv(held)).fork();
  settled_ = done.addBranch().catch_([](kj::Exception&&) {}).fork();
  return done.addBranch();
}

Task<void> Router::Apply() {
  Firewall wall = frame_;
  for (const auto& [name, link] : links_) {
    wall.links[name] = {link.rules, AddressOf(*link.jail), MarkOf(link)};
  }
  const std::string script = wall.Script();
  std::string state = script + Join(KeysOf(wall.links));
  if (state == applied_) co_return;
  applied_.clear();
  Open(marker_, O_WRONLY | O_CREAT, 0600);
  if (!keeping_) keeping_ = KeepTable().Promise().eagerlyEvaluate(nullptr);
  auto install = [wall, script] { Install(wall, script); };
  co_await loop_.OnThread(std::move(install));
  applied_ = std::move(state);
  if (wall.links.empty()) std::filesystem::remove(marker_);
}

Task<void> Router::ApplyAndPlugIn(kj::Own<jail::Jail> jail) {
  co_await Apply();
  const auto link = links_.find(LinkName(*jail));
  if (!jail->alive() || link == links_.end()) co_return;
  const jail::Veth veth{link->first, AddressIn(frame_.sandboxes, 0), AddressOf(*jail),
                        jail->first_host_id(), MarkOf(link->second)};
  Fd network = Open("/proc/" + std::to_string(jail->pid()) + "/ns/net", O_RDONLY);
  auto connect = [veth, network = std::move(network)] { jail::ConnectVeth(veth, network); };
  co_await loop_.OnThread(std::move(connect));
}

// Restores the table whenever someone else deletes it, as the reload of a firewall often does.
Task<void> Router::KeepTable() {
  using Observer = kj::UnixEventPort::FdObserver;
  const Fd changes = ListenToFirewall();
  for (Observer observer(loop_.port(), changes, Observer::OBSERVE_READ);;) {
    // This waits for the router's earlier work, so that the node's own reload is announced whole.
    const auto restore = [this, &changes] {
      if (HasLostRules(changes, frame_.table) && !links_.empty()) applied_.clear();
      return Apply().Promise();
    };
    auto restored = InTurn(restore).then([] { return true; },
                                         [](kj::Exception&& failure) {
                                           log::Error("cannot restore the firewall: ",
                                                      failure.getDescription());
                                           return false;
                                         });
    const bool is_restored = co_await restored;
    if (!is_restored) {
      co_await loop_.After(kRestoreAgainSeconds);
    } else if (pollfd more{changes, POLLIN}; poll(&more, 1, 0) == 0) {
      co_await observer.whenBecomesReadable();
    }
  }
}

}  // namespace splox::network

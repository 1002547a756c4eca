#include "supervisor/servers/node_socket.h"

#include <capnp/rpc-twoparty.h>
#include <unistd.h>

#include <algorithm>

#include "rpc/local_socket.h"
#include "rpc/log.h"
#include "supervisor/names.h"
#include "supervisor/servers/acceptor.h"
#include "supervisor/servers/node_server.h"

namespace splox {
namespace {

bool IsInGroup(int connection, const ucred& peer, gid_t group) {
  socklen_t size = 0;
  getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) < 0) groups.clear();
  return peer.gid == group || std::ranges::count(groups, group) > 0;
}

Fd Listen(const Site& site) {
  const auto& group = site.config.group;
  return rpc::ListenLocal(site.state_dir / rpc::kNodeSocket, group ? 0660 : 0600,
                          group.value_or(getegid()));
}

}  // namespace

NodeSocket::NodeSocket(Node& node)
    : node_(node), last_client_left_at_(NowMilliseconds()), accepting_(nullptr) {
  // The socket's mode says the same, but a mode can be changed.
  const auto admit = [this](Fd connection, const ucred& peer) {
    const auto& group = node_.site.config.group;
    if (peer.uid == geteuid() || (group && IsInGroup(connection, peer, *group))) {
      node_.site.loop.Detach(Serve(std::move(connection)));
    } else {
      log::Warning("refused a connection from uid ", peer.uid);
    }
  };
  accepting_ = Accept(node.site.loop, Listen(node.site), admit).Promise().eagerlyEvaluate(nullptr);
}

void NodeSocket::StopListening() {
  accepting_ = nullptr;
  std::filesystem::remove(node_.site.state_dir / rpc::kNodeSocket);
}

Task<void> NodeSocket::Serve(Fd connection) {
  using Flags = kj::LowLevelAsyncIoProvider;
  ++clients_;
  KJ_DEFER(--clients_; last_client_left_at_ = NowMilliseconds());
  auto stream = node_.site.loop.io().lowLevelProvider->wrapUnixSocketFd(
      std::move(connection), Flags::ALREADY_CLOEXEC | Flags::ALREADY_NONBLOCK);
  auto left = kj::newPromiseAndFulfiller<void>();
  capnp::TwoPartyClient session(*stream, /*maxFdsPerMessage=*/1,
                                ServeNode(node_, kj::mv(left.promise)),
                                capnp::rpc::twoparty::Side::SERVER);
  co_await session.onDisconnect();
  left.fulfiller->fulfill();
}

}  // namespace splox

#include "supervisor/api/clients/node_socket.h"

#include <unistd.h>

#include <algorithm>

#include "rpc/local_socket.h"
#include "supervisor/api/clients/acceptor.h"

namespace splox {
namespace {

bool IsInGroup(int connection, const ucred& peer, gid_t group) {
  socklen_t size = 0;
  getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) < 0) groups.clear();
  return peer.gid == group || std::ranges::count(groups, group) > 0;
}

Fd Listen(const Node& node) {
  const auto& group = node.config.group;
  return rpc::ListenLocal(node.state_dir / rpc::kNodeSocket, group ? 0660 : 0600,
                          group.value_or(getegid()));
}

}  // namespace

NodeSocket::NodeSocket(Node& node, Sessions& sessions)
    : node_(node), sessions_(sessions), accepting_(nullptr) {
  // The socket's file mode keeps other users out too, but someone may change that mode.
  const auto admit = [this](Fd connection, const ucred& peer) {
    const auto& group = node_.config.group;
    const std::string client = "uid:" + std::to_string(peer.uid);
    if (peer.uid == geteuid() || (group && IsInGroup(connection, peer, *group))) {
      node_.loop.Detach(Serve(std::move(connection), client));
    } else {
      sessions_.RecordRefusal(client, "it is neither the node's owner nor in its group");
    }
  };
  accepting_ = Accept(node.loop, Listen(node), admit).Promise().eagerlyEvaluate(nullptr);
}

void NodeSocket::StopListening() {
  accepting_ = nullptr;
  std::filesystem::remove(node_.state_dir / rpc::kNodeSocket);
}

Task<void> NodeSocket::Serve(Fd connection, std::string client) {
  using Flags = kj::LowLevelAsyncIoProvider;
  auto stream = node_.loop.io().lowLevelProvider->wrapUnixSocketFd(
      std::move(connection), Flags::ALREADY_CLOEXEC | Flags::ALREADY_NONBLOCK);
  capnp::AsyncCapabilityMessageStream messages(*stream);
  auto admin = std::make_shared<Client>(Client{.name = std::move(client)});
  co_await sessions_.Serve(messages, admin);
}

}  // namespace splox

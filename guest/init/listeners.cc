#include "guest/init/listeners.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr uint16_t kDnsPort = 53;

Fd ListenOnLoopback(int type, uint16_t port) {
  Fd listener(socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (type == SOCK_STREAM) setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // Uses reno, because on loopback the pacing of other congestion controls only costs time.
  setsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) return {};
  return type == SOCK_DGRAM || listen(listener, SOMAXCONN) == 0 ? std::move(listener) : Fd();
}

}  // namespace

std::optional<std::vector<int>> GatewayListeners::Arrange(const Listeners& wanted) {
  const struct {
    bool wanted;
    int type;
    uint16_t port;
  } kinds[] = {{wanted.proxy(), SOCK_STREAM, kProxyPort},
               {wanted.dns(), SOCK_STREAM, kDnsPort},
               {wanted.dns(), SOCK_DGRAM, kDnsPort}};
  std::vector<int> open;
  for (size_t i = 0; i < sockets_.size(); ++i) {
    Fd& socket = sockets_[i];
    if (!kinds[i].wanted) {
      socket = nullptr;
    } else if (socket.get() < 0) {
      socket = ListenOnLoopback(kinds[i].type, kinds[i].port);
      if (socket.get() < 0) return std::nullopt;
    }
    if (socket.get() >= 0) open.push_back(socket);
  }
  return open;
}

}  // namespace splox::jail

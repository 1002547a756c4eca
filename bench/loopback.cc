#include "bench/loopback.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <string>

#include "base/errors.h"
#include "cli/standard_streams.h"

namespace splox::bench {
namespace {

void ServeDownloads(int listener, uint64_t bytes) {
  const std::string head =
      "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(bytes) + "\r\n\r\n";
  std::string block(1 << 20, 'x');
  for (int accepted; (accepted = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const kj::AutoCloseFd client(accepted);
    ssize_t count = cli::ReadSome(client, block) > 0 ? cli::WriteOutput(client, head) : -1;
    for (uint64_t left = bytes; count > 0 && left > 0; left -= count) {
      count = cli::WriteOutput(client, std::string_view(block).substr(0, left));
    }
  }
}

}  // namespace

LoopbackPort::LoopbackPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(fd(), generic, size) != 0 || listen(fd(), SOMAXCONN) != 0 ||
      getsockname(fd(), generic, &size) != 0) {
    FailWithErrno("listen on loopback");
  }
  number_ = ntohs(address.sin_port);
}

DownloadServer::DownloadServer(uint64_t bytes) : serving_(ServeDownloads, port_.fd(), bytes) {}

DownloadServer::~DownloadServer() noexcept { shutdown(port_.fd(), SHUT_RDWR); }

}  // namespace splox::bench

#include "gateway/egress/dial.h"

#include <netdb.h>

#include <boost/asio/post.hpp>
#include <cstring>

namespace splox::gateway {
namespace {

// An address that stays silent gets less time if there is another to try.
constexpr std::chrono::seconds kConnectTime(20), kTimeBeforeTheNext(3);
constexpr size_t kMostAddresses = 16;
constexpr size_t kMostLookups = 64;  // For one sandbox at a time. Further lookups wait.

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Lookup LookUpAndWait(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first); error != 0) {
    return {.failure = gai_strerror(error)};
  }
  const Addresses owned(first, freeaddrinfo);
  Lookup found;
  for (addrinfo* at = first; at && found.addresses.size() < kMostAddresses; at = at->ai_next) {
    char text[NI_MAXHOST] = {};
    getnameinfo(at->ai_addr, at->ai_addrlen, text, sizeof text, nullptr, 0, NI_NUMERICHOST);
    found.addresses.emplace_back(text);
  }
  return found;
}

// Returns a socket that is still connecting. If it returns none, errno says why.
kj::AutoCloseFd BeginToConnect(const std::string& address, uint16_t port, int type) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = type};
  addrinfo* parsed = nullptr;
  errno = EINVAL;
  if (getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &parsed) != 0) return {};
  const Addresses owned(parsed, freeaddrinfo);
  kj::AutoCloseFd fd(socket(parsed->ai_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (fd.get() < 0) return fd;
  if (connect(fd, parsed->ai_addr, parsed->ai_addrlen) == 0 || errno == EINPROGRESS) return fd;
  return {};
}

}  // namespace

NameLookups::NameLookups() : threads_(std::make_shared<ThreadPool>(kMostLookups)) {}

asio::awaitable<Lookup> NameLookups::LookUp(std::string host) const {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const auto found = std::make_shared<Lookup>();
  const auto done = std::make_shared<rpc::Wakeup>(executor);
  threads_->Run([executor, found, done = done, host = std::move(host)]() mutable {
    *found = LookUpAndWait(host);
    asio::post(executor, [done = std::move(done)] { done->Notify(); });
  });
  co_await done->Wait();
  co_return *found;
}

asio::awaitable<std::unique_ptr<Stream>> Dial(std::vector<std::string> addresses, uint16_t port,
                                              int type) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  int error = EHOSTUNREACH;
  for (const std::string& address : addresses) {
    kj::AutoCloseFd socket = BeginToConnect(address, port, type);
    error = errno;
    if (socket.get() < 0) continue;
    auto stream = std::make_unique<Stream>(executor, std::move(socket));
    const auto deadline = In(&address == &addresses.back() ? kConnectTime : kTimeBeforeTheNext);
    const bool answered = co_await stream->Writable(deadline);
    socklen_t size = sizeof error;
    error = ETIMEDOUT;
    if (answered) getsockopt(stream->fd(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error == 0) co_return stream;
  }
  throw std::runtime_error(strerror(error));
}

}  // namespace splox::gateway

#include "gateway/http/stream.h"

#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstring>

namespace splox::gateway {
namespace {

constexpr std::chrono::seconds kHandshakeTime(30);
constexpr unsigned kStepsInATurn = 16;

constexpr struct {
  int level, name, value;
} kSocketOptions[] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                      {SOL_SOCKET, SO_KEEPALIVE, 1},
                      {SOL_SOCKET, SO_OOBINLINE, 1},
                      {IPPROTO_TCP, TCP_KEEPIDLE, 30}};

}  // namespace

rpc::Deadline In(std::chrono::milliseconds time) { return std::chrono::steady_clock::now() + time; }

Stream::Stream(const asio::any_io_executor& executor, kj::AutoCloseFd socket)
    : socket_(executor, socket.release()) {
  socket_.native_non_blocking(true);
  for (const auto& [level, name, value] : kSocketOptions) {
    setsockopt(fd(), level, name, &value, sizeof value);  // Not every socket is for TCP.
  }
}

asio::awaitable<bool> Stream::Readable(rpc::Deadline deadline) {
  return Ready(Socket::wait_read, deadline);
}

asio::awaitable<bool> Stream::Writable(rpc::Deadline deadline) {
  return Ready(Socket::wait_write, deadline);
}

asio::awaitable<bool> Stream::Ready(Socket::wait_type what, rpc::Deadline deadline) {
  if (deadline == rpc::Deadline::max()) {
    co_await socket_.async_wait(what, asio::use_awaitable);
    co_return true;
  }
  const auto ready = std::make_shared<rpc::Wakeup>(socket_.get_executor());
  socket_.async_wait(what, [ready](boost::system::error_code) { ready->Notify(); });
  co_return co_await ready->Wait(deadline);
}

void Stream::LimitWaits(std::chrono::milliseconds patience, rpc::Deadline deadline) {
  patience_ = patience;
  deadline_ = deadline;
}

asio::awaitable<void> Stream::ReadyInTime(Socket::wait_type what) {
  const rpc::Deadline until =
      patience_ == kForever ? deadline_ : std::min(deadline_, In(patience_));
  const bool in_time = co_await Ready(what, until);
  if (!in_time) throw std::runtime_error("the peer was silent for too long");
}

Stream::Socket::wait_type Stream::WhatToAwait(int result, Socket::wait_type without_tls) {
  const int error = tls_ ? SSL_get_error(tls_.get(), result) : SSL_ERROR_SYSCALL;
  if (error == SSL_ERROR_WANT_READ) return Socket::wait_read;
  if (error == SSL_ERROR_WANT_WRITE) return Socket::wait_write;
  if (!tls_ && errno == EAGAIN) return without_tls;
  throw std::runtime_error(error == SSL_ERROR_SYSCALL ? strerror(errno) : TlsFailure(tls_));
}

asio::awaitable<size_t> Stream::ReadSome(std::span<char> room) {
  co_await TakeTurns();
  for (const int size = static_cast<int>(room.size());;) {
    ERR_clear_error();
    const int count = tls_ ? SSL_read(tls_.get(), room.data(), size)
                           : static_cast<int>(recv(fd(), room.data(), size, 0));
    if (count > 0) co_return count;
    if (tls_ ? SSL_get_error(tls_.get(), count) == SSL_ERROR_ZERO_RETURN : count == 0) co_return 0;
    co_await ReadyInTime(WhatToAwait(count, Socket::wait_read));
  }
}

Stream::Socket::wait_type Stream::WriteUntilFull(std::string_view& bytes) {
  while (!bytes.empty()) {
    ERR_clear_error();
    const int size = static_cast<int>(bytes.size());
    const int count = tls_ ? SSL_write(tls_.get(), bytes.data(), size)
                           : static_cast<int>(send(fd(), bytes.data(), size, MSG_NOSIGNAL));
    if (count <= 0) return WhatToAwait(count, Socket::wait_write);
    bytes.remove_prefix(count);
  }
  return Socket::wait_write;
}

asio::awaitable<void> Stream::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const Socket::wait_type what = WriteUntilFull(bytes);
    if (!bytes.empty()) co_await ReadyInTime(what);
  }
}

void Stream::EndOutput() {
  if (tls_) SSL_shutdown(tls_.get());
  shutdown(fd(), SHUT_WR);
}

asio::awaitable<void> Stream::Secure(Tls tls) {
  tls_ = std::move(tls);
  SSL_set_fd(tls_.get(), fd());
  for (const rpc::Deadline deadline = In(kHandshakeTime);;) {
    ERR_clear_error();
    const int result = SSL_do_handshake(tls_.get());
    if (result == 1) co_return;
    const bool in_time = co_await Ready(WhatToAwait(result, Socket::wait_read), deadline);
    if (!in_time) throw std::runtime_error("the handshake took more than 30 seconds");
  }
}

bool Stream::IsSilent() {
  char next;
  ERR_clear_error();
  if (!tls_) return recv(fd(), &next, 1, MSG_PEEK) < 0 && errno == EAGAIN;
  return SSL_get_error(tls_.get(), SSL_peek(tls_.get(), &next, 1)) == SSL_ERROR_WANT_READ;
}

kj::Promise<void> Stream::WhenBroken() {
  auto woken = kj::newPromiseAndFulfiller<void>();
  socket_.async_wait(
      Socket::wait_error,
      [done = kj::mv(woken.fulfiller)](boost::system::error_code) mutable { done->fulfill(); });
  // Asio also ends this wait when both sides have closed while data is still unread, so check for a
  // real error.
  return woken.promise.then([this]() -> kj::Promise<void> {
    pollfd state{fd()};
    if (poll(&state, 1, 0) == 1 && (state.revents & POLLERR) != 0) return kj::READY_NOW;
    return kj::NEVER_DONE;
  });
}

kj::Promise<void> Stream::WhenHungUp() {
  auto woken = kj::newPromiseAndFulfiller<void>();
  if (hung_up_.use_count() <= 1) {
    hung_up_ = std::make_shared<kj::Own<kj::PromiseFulfiller<void>>>();
    socket_.async_wait(Socket::wait_read, [done = hung_up_](auto) { (*done)->fulfill(); });
  }
  *hung_up_ = kj::mv(woken.fulfiller);
  return woken.promise.then([this]() -> kj::Promise<void> {
    char next;
    pollfd state{fd(), POLLRDHUP};
    if (poll(&state, 1, 0) == 1) return kj::READY_NOW;
    if (IsSilent()) return WhenHungUp();
    return tls_ && SSL_peek(tls_.get(), &next, 1) <= 0 ? kj::Promise<void>(kj::READY_NOW)
                                                       : kj::NEVER_DONE;
  });
}

asio::awaitable<void> Stream::TakeTurns() {
  if (++turns_ % kStepsInATurn == 0)
    co_await asio::post(socket_.get_executor(), asio::use_awaitable);
}

}  // namespace splox::gateway

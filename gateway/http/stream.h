// Reads and writes a socket from coroutines, with time limits.
#pragma once

#include <boost/asio/posix/stream_descriptor.hpp>
#include <span>
#include <string_view>

#include "gateway/http/tls.h"
#include "rpc/asio_bridge.h"

namespace splox::gateway {

rpc::Deadline In(std::chrono::milliseconds time);

// A non-blocking socket, with TLS or without. One coroutine may read while another writes.
// Failures are std::runtime_error.
class Stream {
 public:
  Stream(const asio::any_io_executor& executor, kj::AutoCloseFd socket);

  int fd() { return socket_.native_handle(); }
  bool is_secure() const { return tls_ != nullptr; }

  // False if the deadline passed first.
  asio::awaitable<bool> Readable(rpc::Deadline deadline = rpc::Deadline::max());
  asio::awaitable<bool> Writable(rpc::Deadline deadline = rpc::Deadline::max());

  // From now on a read or a write fails once it has waited for `patience`, or if it is still
  // waiting at `deadline`.
  void LimitWaits(std::chrono::milliseconds patience,
                  rpc::Deadline deadline = rpc::Deadline::max());
  static constexpr std::chrono::milliseconds kForever = std::chrono::milliseconds::max();

  // Zero at the end.
  asio::awaitable<size_t> ReadSome(std::span<char> room);
  asio::awaitable<void> Write(std::string_view bytes);
  void EndOutput();

  // Writes what the socket takes at once, and removes that from `bytes`. Pass the rest to Write.
  void WriteWithoutWaiting(std::string_view& bytes) { WriteUntilFull(bytes); }

  // Performs the TLS handshake.
  asio::awaitable<void> Secure(Tls tls);

  // Whether the peer is still there, and has sent nothing.
  bool IsSilent();

  // Resolves if the peer turns out to be gone, though nothing is being sent to it.
  kj::Promise<void> WhenBroken();

  // Resolves if the next thing that the peer does is to end its output.
  kj::Promise<void> WhenHungUp();

  // Yields to other connections now and then. Call it in a loop that may never have to wait.
  asio::awaitable<void> TakeTurns();

 private:
  using Socket = asio::posix::stream_descriptor;

  asio::awaitable<bool> Ready(Socket::wait_type what, rpc::Deadline deadline);
  asio::awaitable<void> ReadyInTime(Socket::wait_type what);

  // Returns what to wait for, if bytes are left.
  Socket::wait_type WriteUntilFull(std::string_view& bytes);

  // Call with the `result` of a read or write that made no progress. Throws unless waiting would
  // help.
  Socket::wait_type WhatToAwait(int result, Socket::wait_type without_tls);

  Socket socket_;
  Tls tls_{nullptr, nullptr};
  unsigned turns_ = 0;
  std::chrono::milliseconds patience_ = kForever;
  rpc::Deadline deadline_ = rpc::Deadline::max();
  std::shared_ptr<kj::Own<kj::PromiseFulfiller<void>>> hung_up_;  // Shared with a wait, if any.
};

}  // namespace splox::gateway

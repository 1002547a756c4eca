// Runs KJ's event loop, and with it Cap'n Proto, inside a single-threaded asio::io_context.
#pragma once

#include <kj/async-io.h>
#include <kj/io.h>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace splox {
namespace asio = boost::asio;
}

namespace splox::rpc {

using Deadline = std::chrono::steady_clock::time_point;

// Call once, before any KJ promise exists. The KJ loop lives as long as `io`.
void InstallKjLoop(asio::io_context& io);

// Takes ownership of a connected stream socket. It passes no descriptors.
kj::Own<kj::AsyncIoStream> WrapSocket(asio::io_context& io, int fd);

// Like WrapSocket, for a unix socket on which descriptors arrive. The stream sends none.
kj::Own<kj::AsyncCapabilityStream> WrapSocketWithDescriptors(asio::io_context& io, int fd);

// One recvmsg that does not block. Descriptors that arrive are added to `fds`.
ssize_t ReceiveWithDescriptors(int socket, std::span<char> room, std::vector<kj::AutoCloseFd>& fds);

// Lets a callback resume one coroutine. A Notify() with nobody waiting ends the next Wait().
class Wakeup {
 public:
  explicit Wakeup(const asio::any_io_executor& executor) : timer_(executor) {}

  void Notify();

  // False if the deadline passed first. Throws if the coroutine was cancelled, notified or not.
  asio::awaitable<bool> Wait(Deadline deadline = Deadline::max());

 private:
  asio::steady_timer timer_;
  bool notified_ = false;
};

// Cancelling the coroutine, or passing the deadline, drops the promise, and so the call behind it.
asio::awaitable<void> Await(kj::Promise<void> promise, Deadline deadline = Deadline::max());

template <typename T>
asio::awaitable<T> Await(kj::Promise<T> promise, Deadline deadline = Deadline::max()) {
  std::optional<T> value;
  auto stored = promise.then([&value](T&& result) { value.emplace(kj::mv(result)); });
  co_await Await(kj::mv(stored), deadline);
  co_return kj::mv(*value);
}

// Dropping the promise cancels the coroutine. The coroutine unwinds a little later, so it must own
// its data.
kj::Promise<void> Spawn(asio::io_context& io, asio::awaitable<void> work);

template <typename T>
kj::Promise<T> Spawn(asio::io_context& io, asio::awaitable<T> work) {
  using Slot = std::shared_ptr<std::optional<T>>;
  const auto store = [](asio::awaitable<T> from, Slot to) -> asio::awaitable<void> {
    to->emplace(co_await std::move(from));
  };
  auto slot = std::make_shared<std::optional<T>>();
  return Spawn(io, store(std::move(work), slot)).then([slot] { return std::move(**slot); });
}

}  // namespace splox::rpc

#include "rpc/asio_bridge.h"

#include <kj/debug.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <climits>
#include <cstring>
#include <span>
#include <stdexcept>
#include <vector>

namespace splox::rpc {
namespace {

using boost::system::error_code;
using Watched = asio::posix::stream_descriptor;

class Port final : public kj::EventPort {
 public:
  explicit Port(asio::io_context& io) : io_(io) {}

  void Stop() { stopped_ = true; }

  bool wait() override { throw std::logic_error("Asio owns this thread; use Await()"); }
  bool poll() override { return false; }

  void setRunnable(bool runnable) override {
    if (!runnable || posted_ || stopped_) return;
    posted_ = true;
    asio::post(io_, [this] {
      loop_.run(kEventsPerTurn);
      posted_ = false;
      // KJ calls setRunnable only on a change, so events left over at kEventsPerTurn need another
      // run.
      setRunnable(loop_.isRunnable());
    });
  }

 private:
  static constexpr unsigned kEventsPerTurn = 256;

  asio::io_context& io_;
  bool posted_ = false;
  bool stopped_ = false;
  kj::EventLoop loop_{*this};
  kj::WaitScope scope_{loop_};
};

// As a service, the KJ loop outlives the coroutine frames that ~io_context destroys.
class KjService final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit KjService(asio::io_context& io) : service(io), port_(std::make_unique<Port>(io)) {}

 private:
  void shutdown() override { port_->Stop(); }

  std::unique_ptr<Port> port_;
};

kj::Exception Disconnected(const char* call) {
  return KJ_EXCEPTION(DISCONNECTED, call, strerror(errno));
}

// Asks Asio only whether the socket is ready, and does the I/O itself, because KJ frees a buffer
// the moment its promise is dropped.
class Stream final : public kj::AsyncCapabilityStream {
 public:
  Stream(asio::io_context& io, int fd, bool buffered) : socket_(io, fd), buffered_(buffered) {}

  kj::Promise<ReadResult> tryReadWithFds(void* buffer, size_t least, size_t most,
                                         kj::AutoCloseFd* fds, size_t most_fds) override {
    return tryRead(buffer, least, most).then([this, fds, most_fds](size_t size) {
      const size_t count = std::min(arrived_.size(), most_fds);
      std::move(arrived_.begin(), arrived_.begin() + count, fds);
      arrived_.clear();
      return ReadResult{size, count};
    });
  }

  kj::Promise<void> writeWithFds(kj::ArrayPtr<const kj::byte> first,
                                 kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> more,
                                 kj::ArrayPtr<const int>) override {
    return Write(Gather({{const_cast<kj::byte*>(first.begin()), first.size()}}, more));
  }

  kj::Promise<ReadResult> tryReadWithStreams(void*, size_t, size_t, kj::Own<AsyncCapabilityStream>*,
                                             size_t) override {
    KJ_UNIMPLEMENTED("Cap'n Proto passes descriptors, and no streams");
  }

  kj::Promise<void> writeWithStreams(kj::ArrayPtr<const kj::byte>,
                                     kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>>,
                                     kj::Array<kj::Own<AsyncCapabilityStream>>) override {
    KJ_UNIMPLEMENTED("Cap'n Proto passes descriptors, and no streams");
  }

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
    return Read({static_cast<char*>(buffer), most}, least, 0);
  }

  kj::Promise<void> write(const void* buffer, size_t size) override {
    return Write({{const_cast<void*>(buffer), size}});
  }

  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override {
    return Write(Gather({}, pieces));
  }

  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }

  void shutdownWrite() override { ::shutdown(socket_.native_handle(), SHUT_WR); }

  // Cap'n Proto sizes the window of streaming calls by the send buffer.
  void getsockopt(int level, int option, void* value, kj::uint* length) override {
    KJ_SYSCALL(::getsockopt(socket_.native_handle(), level, option, value, length));
  }

 private:
  static std::vector<iovec> Gather(std::vector<iovec> parts,
                                   kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> more) {
    for (auto piece : more) parts.push_back({const_cast<kj::byte*>(piece.begin()), piece.size()});
    return parts;
  }

  // Cap'n Proto reads a message in two or three parts, which the buffer turns into one recv. A
  // stream that takes descriptors is unbuffered, since the buffer would hide which message a
  // descriptor came with.
  kj::Promise<size_t> Read(std::span<char> into, size_t least, size_t got) {
    while (true) {
      const size_t taken = std::min(unread_.size(), into.size() - got);
      std::copy_n(unread_.begin(), taken, into.begin() + got);
      unread_ = unread_.subspan(taken);
      got += taken;
      if (got >= least) return got;

      if (std::exchange(drained_, false)) {
        return Ready(Watched::wait_read).then([=, this] { return Read(into, least, got); });
      }
      const bool direct = !buffered_ || into.size() - got >= buffer_.size();
      const std::span<char> room = direct ? into.subspan(got) : buffer_;
      const ssize_t size = ReceiveWithDescriptors(socket_.native_handle(), room, arrived_);
      if (size == 0) return got;
      if (size < 0 && errno != EAGAIN) return Disconnected("recv");
      drained_ = size < std::ssize(room);
      if (size < 0) continue;
      if (direct) {
        got += size;
      } else {
        unread_ = room.first(size);
      }
    }
  }

  kj::Promise<void> Write(std::vector<iovec> parts) {
    while (!parts.empty()) {
      const msghdr message{.msg_iov = parts.data(),
                           .msg_iovlen = std::min<size_t>(parts.size(), IOV_MAX)};
      const ssize_t size = sendmsg(socket_.native_handle(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (size < 0 && errno != EAGAIN) return Disconnected("sendmsg");
      if (size < 0) {
        return Ready(Watched::wait_write).then([this, rest = std::move(parts)]() mutable {
          return Write(std::move(rest));
        });
      }
      DropFront(parts, size);
    }
    return kj::READY_NOW;
  }

  static void DropFront(std::vector<iovec>& parts, size_t size) {
    auto part = parts.begin();
    for (; part != parts.end() && part->iov_len <= size; ++part) size -= part->iov_len;
    if (part != parts.end())
      *part = {static_cast<char*>(part->iov_base) + size, part->iov_len - size};
    parts.erase(parts.begin(), part);
  }

  kj::Promise<void> Ready(Watched::wait_type what) {
    auto pair = kj::newPromiseAndFulfiller<void>();
    socket_.async_wait(what, [done = kj::mv(pair.fulfiller)](error_code error) mutable {
      if (error) {
        done->reject(KJ_EXCEPTION(DISCONNECTED, "wait", error.message().c_str()));
      } else {
        done->fulfill();
      }
    });
    return kj::mv(pair.promise);
  }

  Watched socket_;
  const bool buffered_;
  std::vector<kj::AutoCloseFd> arrived_;
  std::array<char, 64 << 10> buffer_;
  std::span<char> unread_;
  bool drained_ = false;  // The last recv emptied the socket, so another would only say EAGAIN.
};

}  // namespace

void InstallKjLoop(asio::io_context& io) { asio::use_service<KjService>(io); }

kj::Own<kj::AsyncIoStream> WrapSocket(asio::io_context& io, int fd) {
  return kj::heap<Stream>(io, fd, /*buffered=*/true);
}

kj::Own<kj::AsyncCapabilityStream> WrapSocketWithDescriptors(asio::io_context& io, int fd) {
  return kj::heap<Stream>(io, fd, /*buffered=*/false);
}

ssize_t ReceiveWithDescriptors(int socket, std::span<char> room,
                               std::vector<kj::AutoCloseFd>& fds) {
  alignas(cmsghdr) char control[CMSG_SPACE(4 * sizeof(int))];
  iovec bytes{room.data(), room.size()};
  msghdr message{
      .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message);
      size > 0 && rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    const size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (const int fd : std::span(reinterpret_cast<const int*>(CMSG_DATA(rights)), count)) {
      fds.emplace_back(fd);
    }
  }
  return size;
}

void Wakeup::Notify() {
  notified_ = true;
  timer_.cancel();
}

asio::awaitable<bool> Wakeup::Wait(Deadline deadline) {
  if (!notified_) {
    timer_.expires_at(deadline);
    error_code ignored;
    co_await timer_.async_wait(asio::redirect_error(asio::use_awaitable, ignored));
  }
  // Asio would throw only at the next co_await, whose operand may already have sent a call.
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  if (state.cancelled() != asio::cancellation_type::none) {
    throw boost::system::system_error(asio::error::operation_aborted);
  }
  co_return std::exchange(notified_, false);
}

asio::awaitable<void> Await(kj::Promise<void> promise, Deadline deadline) {
  Wakeup settled(co_await asio::this_coro::executor);
  std::optional<kj::Exception> failure;
  const auto task = promise.then([&] { settled.Notify(); }).eagerlyEvaluate([&](kj::Exception&& e) {
    failure.emplace(kj::mv(e));
    settled.Notify();
  });
  const bool in_time = co_await settled.Wait(deadline);
  if (!in_time) throw boost::system::system_error(asio::error::timed_out);
  if (failure) kj::throwFatalException(kj::mv(*failure));
}

// Converts a std::exception itself, because KJ would put "std::exception: " before its message.
static void RethrowAsKj(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const kj::Exception&) {
    throw;
  } catch (const std::exception& error) {
    kj::throwFatalException({kj::Exception::Type::FAILED, "", 0, kj::str(error.what())});
  }
}

kj::Promise<void> Spawn(asio::io_context& io, asio::awaitable<void> work) {
  struct Task {
    kj::Own<kj::PromiseFulfiller<void>> done;
    asio::cancellation_signal cancel;
    bool running = true;
  };
  auto pair = kj::newPromiseAndFulfiller<void>();
  const auto task = std::make_shared<Task>();
  task->done = kj::mv(pair.fulfiller);
  const auto finish = [task](const std::exception_ptr& failure) {
    task->running = false;
    if (!failure) return task->done->fulfill();
    task->done->rejectIfThrows([&] { RethrowAsKj(failure); });
  };
  asio::co_spawn(io, std::move(work), asio::bind_cancellation_slot(task->cancel.slot(), finish));
  return pair.promise.attach(kj::defer([weak = std::weak_ptr(task)] {
    const auto live = weak.lock();
    if (live && live->running) live->cancel.emit(asio::cancellation_type::terminal);
  }));
}

}  // namespace splox::rpc

#include "gateway/http/pump.h"

#include <fcntl.h>

#include <boost/asio/experimental/awaitable_operators.hpp>
#include <cstring>

#include "rpc/direct_pipe.h"

namespace splox::gateway {
namespace {

constexpr size_t kCopiedAtOnce = 32 << 10;

// Copy and Splice return the number of bytes moved. That is less than `bytes`
// only if `from` has ended.
asio::awaitable<uint64_t> Copy(Stream& from, Stream& to, uint64_t bytes) {
  std::string buffer(std::min<uint64_t>(bytes, kCopiedAtOnce), '\0');
  uint64_t moved = 0;
  for (size_t count = 1; count > 0 && moved < bytes; moved += count) {
    const std::span<char> room(buffer.data(), std::min<uint64_t>(bytes - moved, buffer.size()));
    count = co_await from.ReadSome(room);
    co_await to.Write(std::string_view(buffer.data(), count));
  }
  co_return moved;
}

ssize_t TrySplice(int from, int to, uint64_t bytes) {
  const ssize_t count = splice(from, nullptr, to, nullptr,
                               std::min<uint64_t>(bytes, rpc::kWidePipeBytes), SPLICE_F_NONBLOCK);
  if (count < 0 && errno != EAGAIN) throw std::runtime_error(strerror(errno));
  return count;
}

asio::awaitable<uint64_t> Splice(Stream& from, Stream& to, uint64_t bytes) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) < 0) throw std::runtime_error(strerror(errno));
  const kj::AutoCloseFd reader(ends[0]), writer(ends[1]);
  rpc::WidenPipe(writer);
  uint64_t moved = 0;
  while (moved < bytes) {
    ssize_t held = TrySplice(from.fd(), writer, bytes - moved);
    if (held <= 0 && sockatmark(from.fd()) == 1) {  // splice never passes urgent data.
      const uint64_t copied = co_await Copy(from, to, 1);
      if (copied == 0) break;
      moved += copied;
      continue;
    }
    if (held == 0) break;
    if (held < 0) co_await from.Readable();
    while (held > 0) {
      const ssize_t count = TrySplice(reader, to.fd(), held);
      if (count < 0) co_await to.Writable();
      held -= std::max<ssize_t>(count, 0);
      moved += std::max<ssize_t>(count, 0);
    }
    co_await from.TakeTurns();
  }
  co_return moved;
}

}  // namespace

asio::awaitable<void> Pump(Stream& from, Stream& to, uint64_t bytes) {
  const bool can_splice = !from.is_secure() && !to.is_secure();
  const uint64_t first = can_splice ? std::min<uint64_t>(bytes, rpc::kBytesBeforePipe) : bytes;
  uint64_t moved = co_await Copy(from, to, first);
  if (moved == first && moved < bytes) moved += co_await Splice(from, to, bytes - moved);
  if (moved < bytes && bytes != kUntilTheEnd) throw std::runtime_error("the body was cut short");
}

asio::awaitable<void> PumpAndEnd(Stream& from, Stream& to) {
  co_await Pump(from, to, kUntilTheEnd);
  to.EndOutput();
}

asio::awaitable<void> Join(Stream& one, Stream& other) {
  return Both(PumpAndEnd(one, other), PumpAndEnd(other, one));
}

asio::awaitable<void> Both(asio::awaitable<void> one, asio::awaitable<void> other) {
  return asio::experimental::awaitable_operators::operator&&(std::move(one), std::move(other));
}

}  // namespace splox::gateway

// The bytes on a socket to pid 1 or a worker, as each side reads them.
#include <sys/socket.h>

#include "base/descriptors.h"
#include "jail/host/frame_stream.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/framing.h"
#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

using Payloads = std::vector<std::string>;

constexpr size_t kMostInputBytes = 16 << 10;  // It must fit the socket's buffer.
constexpr size_t kSmallCap = 16;

// The format, written again as plainly as can be.
Payloads Expected(std::string_view bytes, size_t most_bytes) {
  Payloads payloads;
  while (bytes.size() >= 4) {
    size_t length = 0;
    for (int at = 3; at >= 0; --at) length = length * 256 + static_cast<uint8_t>(bytes[at]);
    if (length > most_bytes || length > bytes.size() - 4) break;
    payloads.emplace_back(bytes.substr(4, length));
    bytes.remove_prefix(4 + length);
  }
  return payloads;
}

Task<Payloads> ReceiveAll(jail::FrameStream& stream, size_t most_bytes) {
  for (Payloads payloads;;) {
    auto payload = co_await stream.Receive(most_bytes);
    if (!payload) co_return payloads;
    payloads.push_back(std::move(*payload));
  }
}

Payloads AsTheSupervisorReads(const std::vector<std::string_view>& pieces, size_t most_bytes) {
  static auto* loop = new EventLoop([](kj::StringPtr) { Expect(false, "nothing throws"); });
  SocketPair sockets = MakeSocketPair();
  jail::FrameStream stream(*loop, std::move(sockets.ours));
  jail::FrameStream inside(*loop, std::move(sockets.theirs));
  auto received = ReceiveAll(stream, most_bytes).Promise().eagerlyEvaluate(nullptr);
  for (const std::string_view piece : pieces) {
    if (received.poll(loop->io().waitScope)) break;
    inside.Send(std::string(piece));
  }
  inside.HangUp();
  return received.wait(loop->io().waitScope);
}

template <typename Message>
void CheckBlockingReader(std::string_view input, const Payloads& payloads) {
  const SocketPair sockets = MakeSocketPair();
  Expect(WriteAll(sockets.ours, input) && shutdown(sockets.ours, SHUT_WR) == 0, "it is sent");
  Message received, expected;
  std::vector<Fd> attached;
  for (const std::string& payload : payloads) {
    const bool parses = expected.ParseFromString(payload);
    Expect(jail::ReceiveFrame(sockets.theirs, received, attached) == parses,
           "a frame is taken if and only if it parses");
    if (!parses) continue;
    const Payloads again = Expected(jail::EncodeFrame(received), jail::kMaxFrameBytes);
    Expect(again == Payloads{expected.SerializeAsString()}, "a message is sent on unchanged");
  }
  Expect(!jail::ReceiveFrame(sockets.theirs, received, attached), "a broken frame is refused");
  Expect(attached.empty(), "no descriptor comes of bytes");
}

}  // namespace

void TestInput(std::string_view input) {
  input = input.substr(0, kMostInputBytes);
  const Payloads payloads = Expected(input, jail::kMaxFrameBytes);
  Expect(AsTheSupervisorReads({input}, jail::kMaxFrameBytes) == payloads, "frames arrive whole");
  Expect(AsTheSupervisorReads(Pieces(input), jail::kMaxFrameBytes) == payloads,
         "the frames are the same however the bytes are split");
  Expect(AsTheSupervisorReads({input}, kSmallCap) == Expected(input, kSmallCap),
         "the stream ends at the first frame above the cap");
  CheckBlockingReader<jail::WorkerRequest>(input, payloads);
  CheckBlockingReader<jail::WorkerReply>(input, payloads);
}

}  // namespace splox::fuzz

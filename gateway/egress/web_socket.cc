#include "gateway/egress/web_socket.h"

#include <strings.h>

#include <algorithm>

namespace splox::gateway {
namespace {

// The bits of a frame's first byte. Extensions, such as compression, use the reserved ones.
constexpr uint8_t kFinalBit = 0x80, kReservedBits = 0x70, kControlBit = 0x08, kOpcodeBits = 0x0f;

// The second byte is the payload's size, or says that the size follows in two bytes or in eight.
constexpr uint8_t kSizeInTwoBytes = 126, kSizeInEightBytes = 127;

constexpr size_t kFramesReadAtOnce = 32 << 10;

size_t SizeBytesAfter(uint8_t second) {
  return second == kSizeInEightBytes ? 8 : second == kSizeInTwoBytes ? 2 : 0;
}

std::string WebSocketFrame(uint8_t first, std::string_view payload) {
  const size_t size = payload.size();
  const uint8_t second =
      size > UINT16_MAX ? kSizeInEightBytes : std::min<size_t>(size, kSizeInTwoBytes);
  std::string frame{static_cast<char>(first), static_cast<char>(second)};
  for (size_t left = SizeBytesAfter(second); left > 0; --left)
    frame += static_cast<char>(size >> (8 * (left - 1)));
  return frame.append(payload);
}

class FrameMasker {
 public:
  explicit FrameMasker(const Substitution& secrets) : secrets_(secrets) {}

  // Removes from `input` all that it can use, and returns the frames for the client.
  std::string Take(std::string& input) {
    std::string_view rest = input;
    while (!rest.empty()) {
      if (payload_left_ > 0) {
        TakePayload(rest);
      } else if (!TakeFrameStart(rest)) {
        break;
      }
    }
    input.erase(0, input.size() - rest.size());
    return std::exchange(output_, {});
  }

 private:
  // False if more must arrive first. A control frame is short, and is taken whole.
  bool TakeFrameStart(std::string_view& rest) {
    if (rest.size() < 2) return false;
    const uint8_t first = rest[0], second = rest[1];
    const bool is_control = (first & kControlBit) != 0;
    if ((first & kReservedBits) != 0 || second > kSizeInEightBytes ||
        (is_control && second >= kSizeInTwoBytes)) {
      throw std::runtime_error("the host's WebSocket frame cannot be searched for secrets");
    }
    const size_t after = is_control ? second : SizeBytesAfter(second);
    if (rest.size() < 2 + after) return false;
    std::string following(rest.substr(2, after));
    rest.remove_prefix(2 + after);
    if (is_control) {
      secrets_.Mask(following);
      output_ += WebSocketFrame(first, following);
      return true;
    }
    payload_left_ = after == 0 ? second : 0;
    for (const uint8_t byte : following) payload_left_ = payload_left_ << 8 | byte;
    is_final_ = (first & kFinalBit) != 0;
    unsent_opcode_ |= first & kOpcodeBits;
    TakePayload(rest);
    return true;
  }

  void TakePayload(std::string_view& rest) {
    const std::string_view piece = rest.substr(0, payload_left_);
    rest.remove_prefix(piece.size());
    payload_left_ -= piece.size();
    secrets_.Mask(held_.append(piece));
    const bool ends = is_final_ && payload_left_ == 0;
    const size_t safe = held_.size() - (ends ? 0 : secrets_.UnsafeEnd(held_));
    if (safe == 0 && !ends) return;
    const uint8_t first = std::exchange(unsent_opcode_, 0) | (ends ? kFinalBit : 0);
    output_ += WebSocketFrame(first, std::string_view(held_).substr(0, safe));
    held_.erase(0, safe);
  }

  const Substitution& secrets_;
  std::string output_;
  std::string held_;  // The end of the message so far, if that may be the start of a secret value.
  uint64_t payload_left_ = 0;
  bool is_final_ = false;
  uint8_t unsent_opcode_ = 0;  // Only a message's first fragment has one.
};

}  // namespace

bool IsForWebSocket(const Head& head) {
  return strcasecmp(head.Get("Upgrade").c_str(), "websocket") == 0;
}

asio::awaitable<void> PumpMaskedFrames(Stream& host, std::string unread, Stream& client,
                                       const Substitution& secrets) {
  FrameMasker masker(secrets);
  std::vector<char> room(kFramesReadAtOnce);
  for (size_t count = 1; count > 0; unread.append(room.data(), count)) {
    const std::string frames = masker.Take(unread);
    co_await client.Write(frames);
    count = co_await host.ReadSome(room);
  }
  client.EndOutput();
}

}  // namespace splox::gateway

#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "base/check.h"

namespace splox::images {

// Reads a stream on a thread, takes off its compression and digests what is left. It is never
// destroyed, since the thread may be blocked until the process exits.
class Decoder {
 public:
  // `progress` counts the bytes read of `input`, or of a pipe those that gzip made of them.
  static Decoder& Start(Fd input, uint64_t most_bytes, std::atomic<uint64_t>& progress);

  // Valid until the next call, and empty at the end. Fails if the stream is damaged.
  std::string_view Next();

  // After the end.
  const std::string& digest() const { return digest_; }
  uint64_t bytes() const { return bytes_; }

 private:
  Decoder() = default;

  void Decode(Fd input, uint64_t most_bytes, std::atomic<uint64_t>& progress);

  // Exchanges it for an empty one.
  void Deliver(std::string& block);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> ready_;
  std::deque<std::string> spare_;
  bool ended_ = false;
  std::string failure_;
  std::string digest_;
  uint64_t bytes_ = 0;
  std::string current_;
};

}  // namespace splox::images

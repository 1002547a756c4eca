// Decompresses an archive and computes its digest.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "base/errors.h"

namespace splox::images {

// Reads a stream on a thread, decompresses it, and digests the result. A Decoder is never
// destroyed, since its thread may be blocked until the process exits.
class Decoder {
 public:
  // `progress` counts the bytes that were read from `input`. If `input` is a pipe, it counts the
  // bytes after gzip decompression instead.
  static Decoder& Start(Fd input, uint64_t most_bytes, std::atomic<uint64_t>& progress);

  // Returns the next block, which is valid until the next call and empty at the end. Fails if the
  // stream is damaged.
  std::string_view Next();

  // These are valid after the end of the stream.
  const std::string& digest() const { return digest_; }
  uint64_t bytes() const { return bytes_; }

 private:
  Decoder() = default;

  void Decode(Fd input, uint64_t most_bytes, std::atomic<uint64_t>& progress);

  // Queues `block` for the reader, and replaces it with a spare buffer.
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

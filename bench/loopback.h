// Servers that the benchmark runs on loopback.
#pragma once

#include <kj/io.h>

#include <cstdint>
#include <thread>

namespace splox::bench {

class LoopbackPort {
 public:
  LoopbackPort();

  int fd() const { return socket_.get(); }
  uint16_t number() const { return number_; }

 private:
  kj::AutoCloseFd socket_;
  uint16_t number_ = 0;
};

// Answers every HTTP request with `bytes` bytes, one request at a time.
class DownloadServer {
 public:
  explicit DownloadServer(uint64_t bytes);
  ~DownloadServer() noexcept;

  uint16_t port() const { return port_.number(); }

 private:
  LoopbackPort port_;
  std::jthread serving_;
};

}  // namespace splox::bench

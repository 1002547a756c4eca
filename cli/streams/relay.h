// Copies bytes between the CLI's descriptors and the RPC's byte sinks.
#pragma once

#include <string>

#include "cli/streams/async_stream.h"
#include "rpc/node.capnp.h"

namespace splox::cli {

// Called with the errno of a descriptor that has failed.
using OnError = std::function<void(int)>;

// Never destroy an Upload or a Download: its thread may be blocked on its buffers until exit.

// Sends what a descriptor gives, as fast as the sink takes it.
class Upload {
 public:
  Upload(int fd, OnError on_error) : stream_(fd), on_error_(std::move(on_error)) {}

  // Ends the sink at the end of the input. Fails if the sink does.
  kj::Promise<void> SendTo(rpc::ByteSink::Client sink);

 private:
  kj::Promise<void> TryPipe(rpc::ByteSink::Client sink);
  kj::Promise<void> Finish(rpc::ByteSink::Client& sink, ssize_t result);

  AsyncStream stream_;
  OnError on_error_;
  std::string buffer_;
  size_t sent_ = 0;
  bool tried_pipe_ = false;
};

// Writes what it is sent to a descriptor. Answering a write late is the back-pressure.
class Download : private rpc::ByteSink::Server {
 public:
  Download(int fd, OnError on_error) : stream_(fd), on_error_(std::move(on_error)) {}

  rpc::ByteSink::Client sink() { return client_; }

  // Keeps the first `most_bytes` in memory instead of writing them.
  void Collect(size_t most_bytes) { most_collected_ = most_bytes; }
  const std::string& collected() const { return collected_; }
  uint64_t omitted() const { return omitted_; }

  // Resolves when all that has arrived is written.
  kj::Promise<void> Drain() { return client_.endRequest().send().ignoreResult(); }

 private:
  kj::Promise<void> write(WriteContext context) override;
  kj::Promise<void> end(EndContext context) override;
  kj::Promise<void> openPipe(OpenPipeContext context) override;

  kj::Promise<void> Checked(kj::Promise<ssize_t> result);

  AsyncStream stream_;
  OnError on_error_;
  kj::Promise<void> pipe_emptied_ = kj::READY_NOW;
  size_t most_collected_ = 0;
  std::string collected_;
  uint64_t omitted_ = 0;
  rpc::ByteSink::Client client_ = kj::Own<rpc::ByteSink::Server>(this, kj::NullDisposer::instance);
};

}  // namespace splox::cli

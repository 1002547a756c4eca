// A Chat Completions server on loopback, which answers when and as its caller says.
#pragma once

#include <kj/io.h>

#include <deque>
#include <string>

#include "bench/loopback.h"
#include "cli/node/connection.h"

namespace splox::bench {

// The port is opened before the node starts, because the node's config must name it.
struct ModelPort : LoopbackPort {
  // Returns the config's table [providers.splox-bench].
  std::string ProviderTable() const;
};

class MockModel {
 public:
  // A request that has been read to its end, and waits for its reply.
  struct Request {
    size_t bytes = 0;
    kj::Own<kj::PromiseFulfiller<std::string>> reply;
  };

  MockModel(cli::Connection& connection, const ModelPort& port);

  // Resolves to the next request. Only one caller may wait at a time.
  kj::Promise<Request> Next();

  // Replies: a call of compute_exec("true"), and a final answer.
  static std::string Call(size_t number);
  static std::string Answer();

 private:
  class Service;

  std::deque<Request> arrivals_;
  kj::Own<kj::PromiseFulfiller<void>> wake_;
  kj::Promise<void> serving_ = nullptr;
};

}  // namespace splox::bench

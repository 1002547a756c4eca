// Looks up the addresses of another host, and connects to it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "gateway/http/stream.h"

namespace splox::gateway {

// A host's addresses as text, or the reason why it has none.
struct Lookup {
  std::vector<std::string> addresses;
  std::string failure;
};

// Looks up names for one sandbox, on threads that only copies of this object share. Asio's resolver
// has a single thread, on which one sandbox's slow name would hold up every other sandbox.
class NameLookups {
 public:
  NameLookups();

  asio::awaitable<Lookup> LookUp(std::string host) const;

 private:
  std::shared_ptr<ThreadPool> threads_;
};

// Connects to the first of the addresses that answers. `type` is SOCK_STREAM or SOCK_DGRAM.
asio::awaitable<std::unique_ptr<Stream>> Dial(std::vector<std::string> addresses, uint16_t port,
                                              int type = SOCK_STREAM);

}  // namespace splox::gateway

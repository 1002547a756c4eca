// Connects the CLI to a node, and runs the event loop on which commands wait.
#pragma once

#include <capnp/rpc-twoparty.h>
#include <kj/async-io.h>
#include <kj/function.h>

#include <string>

#include "cli/command.h"
#include "cli/node/locations.h"
#include "rpc/node.capnp.h"
#include "rpc/wire.h"

namespace splox::cli {

// Whether the arguments name a node by its network address.
bool IsRemote(const Arguments& arguments);

struct Dialer {
  kj::Own<kj::AsyncIoStream> (*dial)(kj::AsyncIoContext& io, const Arguments& arguments);
};

// The event loop and its one connection to a node. A process has at most one.
class Connection {
 public:
  // The connection is never destroyed: exiting is quicker, and closes the socket just the same.
  static Connection& Open(kj::AutoCloseFd socket);

  // Connects to the node that the arguments name. A local node is started if it is not running.
  static Connection& Reach(const Arguments& arguments);

  rpc::Node::Client& node() { return node_; }
  kj::LowLevelAsyncIoProvider& io() { return *io_.lowLevelProvider; }
  kj::Timer& timer() { return io_.provider->getTimer(); }

  template <typename Promise>
  auto Wait(Promise&& promise) {
    return promise.wait(io_.waitScope);
  }

  // Tells the user if the node runs with another config. The request is sent with the command's own
  // calls, and nothing waits for its answer.
  void NotifyIfConfigDiffers(const std::filesystem::path& config);

  // Resolves once the node has answered and hung up.
  kj::Promise<void> ShutDownNode(bool stop_sandboxes);

  kj::Promise<void> WhenLost() { return client_.onDisconnect(); }

  // Resolves when a read would not block. The descriptor's blocking mode stays as it is.
  kj::Promise<void> OnReadable(int fd);

  // Calls `first` for the first of these signals, and resolves to the number of the second. A
  // signal that our parent had us ignore stays ignored. Call it before any thread starts.
  kj::Promise<int> OnSecondSignal(std::initializer_list<int> signals,
                                  kj::Function<void(int)> first);

  // Calls `handle` for each such signal, and never resolves. Call it before any thread starts.
  kj::Promise<void> OnEverySignal(int number, kj::Function<void()> handle);

 private:
  explicit Connection(kj::AutoCloseFd socket);
  explicit Connection(const Arguments& remote);

  kj::AsyncIoContext io_;
  kj::Own<kj::AsyncIoStream> stream_;
  capnp::TwoPartyClient client_;
  rpc::Node::Client node_;
};

// Lets a call finish unobserved. Use it if another call reports the failure, or if a failure does
// not matter.
template <typename Promise>
void Detach(Promise&& promise) {
  promise.detach([](kj::Exception&&) {});
}

}  // namespace splox::cli

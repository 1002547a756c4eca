// The *rig* is what the benchmark measures on: a throw-away node in a temporary directory.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "bench/mock_model.h"
#include "cli/node/connection.h"

namespace splox::bench {

// The user pressed Ctrl-C. It is no std::exception, so that no row takes it for its own failure.
struct Interrupted {
  int signal;
};

// Removed with all that it holds, unless something is still mounted there.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

class Rig {
 public:
  // Without `config`, the node runs on defaults whatever /etc holds. Either way it has the
  // mock as a provider.
  explicit Rig(const std::filesystem::path& config);
  ~Rig();

  const std::filesystem::path& directory() const { return directory_.path(); }
  rpc::Node::Client& node() { return connection_.node(); }
  MockModel& model() { return model_; }

  // Another node, which also ends with the rig. It has the same config, unless it is given one.
  // `name` is that of its state directory, under directory().
  rpc::Node::Client StartSecondNode(std::string_view config = "", std::string name = "");

  // Makes the file, and its parents, under directory().
  std::filesystem::path WriteFile(const std::filesystem::path& relative, std::string_view content);

  // Our own executable with these arguments, and the environment that leads it to this node.
  std::vector<std::string> CliArgv(std::initializer_list<std::string> arguments) const;
  std::vector<std::string> CliEnvironment() const;

  // Registers `cleanup` to run when the rig ends, however it ends. Cleanups run in reverse order.
  void Defer(std::function<void()> cleanup) { cleanups_.push_back(std::move(cleanup)); }

  template <typename Promise>
  auto Wait(Promise&& promise) {
    return connection_.Wait(std::forward<Promise>(promise));
  }

  // The methods below throw Interrupted once a signal has arrived.

  // Sends what is queued, such as the release of a dropped sandbox.
  void Flush();
  void Sleep(int milliseconds);

  struct Load {
    uint32_t pooled;
    uint32_t spares;
    uint32_t ending;

    uint32_t ready() const { return pooled + spares; }
  };
  Load AskLoad();

  // Waits until the pool stops growing, and takes that for its full size.
  void LearnPoolSize();
  void AwaitReady(uint32_t Load::*kind);

  // Waits until the node has no background work: nothing to clean up, and a full pool.
  void Settle();

 private:
  void StopNode(const cli::NodeLocation& location);

  TemporaryDirectory directory_;
  ModelPort port_;
  cli::NodeLocation location_;
  cli::Connection& connection_;
  MockModel model_;
  std::vector<kj::Own<capnp::TwoPartyClient>> other_clients_;
  std::vector<std::function<void()>> cleanups_;
  uint32_t pool_size_ = 0;
  int signal_ = 0;
  kj::Promise<void> second_signal_;
};

}  // namespace splox::bench

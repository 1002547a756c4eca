#include "cli/node/node_start.h"

#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "base/descriptors.h"
#include "base/errors.h"
#include "cli/program.h"
#include "cli/standard_streams.h"
#include "rpc/local_socket.h"

namespace splox::cli {
namespace {

using namespace std::chrono_literals;

// The supervisor's exit status if another process holds the directory.
constexpr int kDirectoryHeld = 3;
constexpr auto kPatience = 10s;
constexpr auto kRetryPause = 100ms;
constexpr int kExitTimeoutMs = 5000;
constexpr size_t kMaxReasonBytes = 1 << 16;

std::runtime_error CannotStart(const NodeLocation& location, const std::string& reason) {
  return std::runtime_error("cannot start a node for " + location.state_dir.string() + ": " +
                            reason);
}

}  // namespace

std::vector<std::string> SupervisorArgv(const NodeLocation& location) {
  std::vector<std::string> argv = {OwnExecutable().replace_filename("splox-supervisor"),
                                   "--state-dir", location.state_dir};
  if (!location.config.empty()) argv.insert(argv.end(), {"--config", location.config});
  return argv;
}

kj::AutoCloseFd FindNode(const NodeLocation& location) {
  const std::filesystem::path path = location.state_dir / rpc::kNodeSocket;
  kj::AutoCloseFd socket = rpc::ConnectLocal(path);
  if (socket.get() >= 0 || errno == ENOENT || errno == ECONNREFUSED) return socket;
  if (errno == EACCES) {
    throw std::runtime_error("this user may not open " + path.string() +
                             ". Run as the node's owner or in its configured group, or name "
                             "another directory with --state-dir.");
  }
  FailWithErrno("connect to", path.native());
}

pid_t PeerPid(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

StartedNode StartNode(const NodeLocation& location) {
  // Wait for the service. A node that we started would lack the service's keys, and keep it from
  // starting.
  kj::AutoCloseFd service;
  if (AwaitService(location.state_dir, [&] { return (service = FindNode(location)).get() >= 0; })) {
    return {std::move(service), false};
  }
  std::vector<std::string> argv = SupervisorArgv(location);
  argv.insert(argv.end(), {"--idle-exit", "600", "--ready-fd", "3"});
  const Program supervisor(std::move(argv));
  const std::string see_log = "See " + (location.state_dir / "node.log").string() + ".";
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, there would be no exit status to read.

  // The process that holds the directory may be about to listen or about to exit, so each round
  // tries both to start a node and to connect.
  for (;;) {
    Pipe ready = MakePipe();
    const pid_t child = supervisor.Spawn(Program::Own::kSession, {-1, -1, -1, ready.write});
    ready.write = nullptr;
    const std::string reason = ReadInput(ready.read, kMaxReasonBytes);
    if (reason.empty()) {
      kj::AutoCloseFd socket = FindNode(location);
      const bool ours = PeerPid(socket) == child;
      if (socket.get() >= 0) return {std::move(socket), ours};
    }
    const int status = ProcessWatch(child).AwaitEnd(kExitTimeoutMs) ? Reap(child) : -1;
    if (status != kDirectoryHeld) {
      throw CannotStart(location, reason.empty() ? "it never listened. " + see_log : reason);
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw CannotStart(location, "another supervisor holds it and does not answer. " + see_log);
    }
    std::this_thread::sleep_for(kRetryPause);
    if (kj::AutoCloseFd socket = FindNode(location); socket.get() >= 0) {
      return {std::move(socket), false};
    }
  }
}

}  // namespace splox::cli

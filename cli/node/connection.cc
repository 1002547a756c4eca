#include "cli/node/connection.h"

#include <kj/async-unix.h>
#include <poll.h>

#include <csignal>

#include "cli/node/node_start.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

kj::Promise<int> NextSignal(kj::UnixEventPort& port, const std::vector<int>& signals) {
  kj::Promise<int> next = kj::NEVER_DONE;
  for (const int number : signals) {
    next = next.exclusiveJoin(port.onSignal(number).then([number](siginfo_t) { return number; }));
  }
  return next;
}

}  // namespace

bool IsRemote(const Arguments& arguments) {
  const char* address = getenv("SPLOX_ADDRESS");
  return arguments.Has("--node") ||
         (address != nullptr && *address != '\0' && !arguments.Has("--state-dir"));
}

Connection::Connection(kj::AutoCloseFd socket)
    : io_(kj::setupAsyncIo()),
      stream_(io_.lowLevelProvider->wrapUnixSocketFd(std::move(socket),
                                                     kj::LowLevelAsyncIoProvider::ALREADY_CLOEXEC)),
      client_(kj::downcast<kj::AsyncCapabilityStream>(*stream_), /*maxFdsPerMessage=*/1),
      node_(client_.bootstrap().castAs<rpc::Node>()) {}

Connection::Connection(const Arguments& remote)
    : io_(kj::setupAsyncIo()),
      stream_(remote.dialer->dial(io_, remote)),
      client_(*stream_),
      node_(client_.bootstrap().castAs<rpc::Node>()) {}

Connection& Connection::Open(kj::AutoCloseFd socket) { return *new Connection(std::move(socket)); }

Connection& Connection::Reach(const Arguments& arguments) {
  if (IsRemote(arguments)) return *new Connection(arguments);
  const NodeLocation location = LocateNode(arguments);
  kj::AutoCloseFd socket = FindNode(location);
  if (socket.get() < 0) {
    StartedNode started = StartNode(location);
    if (started.ours) {
      Notify("started a node for " + location.state_dir.string() +
             ". It exits after ten idle minutes, unless it serves a network.");
    }
    socket = std::move(started.socket);
  }
  Connection& connection = Open(std::move(socket));
  connection.NotifyIfConfigDiffers(location.config);
  return connection;
}

void Connection::NotifyIfConfigDiffers(const std::filesystem::path& config) {
  if (config.empty()) return;
  Detach(node_.statusRequest().send().then([config](auto&& response) {
    const std::string used = response.getStatus().getConfigFile();
    std::error_code missing;
    if (used == config.native() || std::filesystem::equivalent(used, config, missing)) return;
    Notify("the running node uses " + (used.empty() ? "no config file" : used) + ", not " +
           config.string() + ". To change that, run `splox-node shutdown` first.");
  }));
}

kj::Promise<void> Connection::ShutDownNode(bool stop_sandboxes) {
  auto request = node_.shutdownRequest();
  request.setStopSandboxes(stop_sandboxes);
  return request.send().then([this](auto&&) { return client_.onDisconnect(); });
}

kj::Promise<void> Connection::OnReadable(int fd) {
  // A regular file is always ready, and epoll would refuse it.
  if (pollfd ready{fd, POLLIN}; poll(&ready, 1, 0) == 1) return kj::READY_NOW;
  using Observer = kj::UnixEventPort::FdObserver;
  auto observer = kj::heap<Observer>(io_.unixEventPort, fd, Observer::OBSERVE_READ);
  auto readable = observer->whenBecomesReadable();
  return readable.attach(std::move(observer));
}

kj::Promise<int> Connection::OnSecondSignal(std::initializer_list<int> signals,
                                            kj::Function<void(int)> first) {
  std::vector<int> captured;
  for (const int number : signals) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler == SIG_IGN) continue;
    kj::UnixEventPort::captureSignal(number);
    captured.push_back(number);
  }
  kj::UnixEventPort& port = io_.unixEventPort;
  return NextSignal(port, captured)
      .then([&port, captured, first = std::move(first)](int number) mutable {
        first(number);
        return NextSignal(port, captured);
      });
}

kj::Promise<void> Connection::OnEverySignal(int number, kj::Function<void()> handle) {
  kj::UnixEventPort::captureSignal(number);
  return io_.unixEventPort.onSignal(number).then(
      [this, number, handle = std::move(handle)](siginfo_t) mutable {
        handle();
        return OnEverySignal(number, std::move(handle));
      });
}

}  // namespace splox::cli

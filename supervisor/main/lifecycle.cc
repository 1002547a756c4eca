#include "supervisor/main/lifecycle.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "supervisor/api/clients/import_socket.h"
#include "supervisor/api/clients/node_socket.h"
#include "supervisor/api/clients/tls_listener.h"
#include "supervisor/api/gateway/http_gateway.h"
#include "supervisor/fleet/membership.h"
#include "supervisor/store/retention.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

constexpr int kStopSignals[] = {SIGTERM, SIGINT, SIGHUP};
constexpr double kLastWordsSeconds = 0.02;

// KJ would look for I/O and timers only when it has nothing else to do.
constexpr unsigned kTurnsBetweenPolls = 512;

// Each sandbox costs a few descriptors.
void RaiseDescriptorLimit() {
  rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Task<void> CloseOnSignal(Node& node, int number) {
  co_await node.site.loop.port().onSignal(number);
  log::Info("shutting down on SIG", sigabbrev_np(number), "; named sandboxes keep running");
  co_await node.Close(false);
}

Task<void> CloseWhenIdle(Node& node, Sessions& sessions, NodeSocket& socket, double idle_seconds) {
  for (int64_t busy_at = 0;;) {
    co_await node.site.loop.After(idle_seconds / 10);
    const bool is_needed = std::ranges::any_of(node.sandboxes.List(), [](auto& sandbox) {
      return sandbox->waits_for_space() ||
             (sandbox->has_processes() && !sandbox->spec().network.is_none());
    });
    if (sessions.count() > 0 || node.runs.agent_runs() > 0 || is_needed || node.actors.need_node())
      busy_at = NowMilliseconds();
    if (NowMilliseconds() - std::max(busy_at, sessions.last_left_at()) > idle_seconds * 1000) break;
  }
  log::Info("shutting down after ", idle_seconds, " idle seconds; named sandboxes keep running");
  socket.StopListening();
  co_await node.Close(false);
}

}  // namespace

std::optional<Fd> LockStateDirectory(const fs::path& state_dir) {
  std::error_code error;
  const mode_t mask = umask(022);
  // Others may pass through to the socket, whose own mode decides, and may list nothing.
  if (fs::create_directories(state_dir, error)) chmod(state_dir.c_str(), 0711);
  umask(mask);
  if (error)
    Fail("cannot create the state directory " + state_dir.string() + ": " + error.message());
  struct stat status;
  Check(stat(state_dir.c_str(), &status), "examine", state_dir.native());
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    Fail("others may write to the state directory " + state_dir.string() +
         ", and could take over the node. Choose one that belongs to the node's user, and that "
         "only that user can write to.");
  }
  Fd lock = Open(state_dir / "node.lock", O_RDWR | O_CREAT, 0600);
  // Unlike an flock, this lock is not shared with a child that has yet to exec.
  struct flock whole {
    .l_type = F_WRLCK
  };
  if (fcntl(lock, F_SETLK, &whole) < 0) return std::nullopt;
  return lock;
}

void Serve(Config config, const fs::path& state_dir, double idle_seconds,
           const std::function<void()>& ready) {
  RaiseDescriptorLimit();
  signal(SIGCHLD, SIG_DFL);
  std::vector<int> signals;
  for (const int number : kStopSignals) {
    if (number == SIGHUP && signal(number, SIG_IGN) == SIG_IGN) continue;  // Under nohup.
    signal(number, SIG_DFL);
    kj::UnixEventPort::captureSignal(number);
    signals.push_back(number);
  }
  // Never destroyed: threads and detached work may use them up to the exit.
  auto& loop = *new EventLoop([](kj::StringPtr failure) { log::Error(failure); });
  loop.io().waitScope.setBusyPollInterval(kTurnsBetweenPolls);
  auto& node = *new Node(loop, std::move(config), state_dir);
  Sessions sessions(node);
  std::optional<TlsListener> remote;
  if (!node.site.config.listen.empty()) {
    node.rpc_address = remote.emplace(node.site, sessions).address();
    log::Info("listens for TLS clients at ", node.rpc_address);
  }
  std::optional<FrontDoors> doors;
  if (!node.site.config.gateway.listen.empty()) doors.emplace(node);
  std::optional<Membership> fleet;
  if (!node.site.config.fleet.urls.empty()) node.membership = &fleet.emplace(node);
  node.Open().Promise().wait(loop.io().waitScope);
  const ImportSocket imports(node);
  node.actors.Open();
  NodeSocket socket(node.site, sessions);
  if (remote) remote->StartAccepting();
  if (doors) loop.Detach(doors->Serve());
  if (fleet) loop.Detach(fleet->Keep());
  node.Announce("started");
  loop.Detach(EnforceRetention(node.site));
  for (const int number : signals) loop.Detach(CloseOnSignal(node, number));
  if (idle_seconds > 0 && !remote && !doors && !fleet)
    loop.Detach(CloseWhenIdle(node, sessions, socket, idle_seconds));
  log::Info("version ", SPLOX_VERSION, " serves ", state_dir.native(), " with ",
            node.sandboxes.List().size(), " sandboxes, on cgroup v",
            node.site.jailer.unified_cgroups() ? 2 : 1);
  ready();
  loop.turns().Reset();  // Nobody was served so far.

  node.WhenClosed().wait(loop.io().waitScope);
  socket.StopListening();
  if (remote) remote->StopListening();
  loop.After(kLastWordsSeconds).wait(loop.io().waitScope);
  log::Info("stopped");
  _exit(0);
}

}  // namespace splox

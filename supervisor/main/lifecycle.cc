#include "supervisor/main/lifecycle.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "base/log.h"
#include "supervisor/api/clients/import_socket.h"
#include "supervisor/api/clients/node_socket.h"
#include "supervisor/api/clients/tls_listener.h"
#include "supervisor/main/supervisor.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/store/retention.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

constexpr int kStopSignals[] = {SIGTERM, SIGINT};
constexpr double kLastWordsSeconds = 0.02;

// Without this limit, KJ looks for I/O and timers only when it has nothing else to do.
constexpr unsigned kTurnsBetweenPolls = 512;

// Each sandbox costs a few descriptors.
void RaiseDescriptorLimit() {
  rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Task<void> CloseOnSignal(Node& node, int number) {
  co_await node.loop.port().onSignal(number);
  log::Info("shutting down on SIG", sigabbrev_np(number), "; named sandboxes keep running");
  co_await node.close(false);
}

Task<void> ReloadOnHangUp(Node& node) {
  constexpr char kClient[] = "signal";
  for (;;) {
    co_await node.loop.port().onSignal(SIGHUP);
    try {
      co_await node.reload(kClient);
    } catch (...) {
      AuditEntry(kClient, "reload").Add("refused", CurrentFailure()).WriteTo(node.audit);
    }
  }
}

Task<void> CloseWhenIdle(Node& node, Sessions& sessions, NodeSocket& socket, double idle_seconds) {
  for (int64_t busy_at = 0;;) {
    co_await node.loop.After(idle_seconds / 10);
    const bool is_needed = std::ranges::any_of(node.sandboxes.List(), [](auto& sandbox) {
      return sandbox->state().waits_for_space() ||
             (sandbox->has_processes() && !sandbox->spec().network.is_none());
    });
    if (sessions.count() > 0 || node.runs.agent_runs() > 0 || is_needed || node.actors.need_node())
      busy_at = NowMilliseconds();
    if (NowMilliseconds() - std::max(busy_at, sessions.last_left_at()) > idle_seconds * 1000) break;
  }
  log::Info("shutting down after ", idle_seconds, " idle seconds; named sandboxes keep running");
  socket.StopListening();
  co_await node.close(false);
}

}  // namespace

void Serve(Config config, const fs::path& state_dir, double idle_seconds,
           const std::function<void()>& ready) {
  RaiseDescriptorLimit();
  signal(SIGCHLD, SIG_DFL);
  // Capturing a signal also replaces an inherited SIG_IGN, as under nohup.
  for (const int number : kStopSignals) kj::UnixEventPort::captureSignal(number);
  kj::UnixEventPort::captureSignal(SIGHUP);
  // These objects are never destroyed: threads and detached work may use them up to the exit.
  auto& loop = *new EventLoop([](kj::StringPtr failure) { log::Error(failure); });
  loop.io().waitScope.setBusyPollInterval(kTurnsBetweenPolls);
  auto& supervisor = *new Supervisor(loop, std::move(config), state_dir);
  Node& node = supervisor.node();
  Sessions sessions(node);
  std::optional<TlsListener> remote;
  if (!node.config.listen.empty()) {
    node.rpc_address = remote.emplace(node, sessions).address();
    log::Info("listens for TLS clients at ", node.rpc_address);
  }
  const std::unique_ptr<HttpGateway> http = supervisor.MakeHttpGateway();
  const std::unique_ptr<Membership> fleet = supervisor.MakeMembership();
  node.membership = fleet.get();
  const std::unique_ptr<TraceExport> traces = supervisor.MakeTraceExport();
  node.traces = traces.get();
  supervisor.Open().Promise().wait(loop.io().waitScope);
  const ImportSocket imports(node);
  node.actors.Open();
  NodeSocket socket(node, sessions);
  if (remote) remote->StartAccepting();
  if (http) loop.Detach(http->Serve());
  if (fleet) loop.Detach(fleet->Keep());
  if (traces) loop.Detach(traces->Keep());
  node.events.AddAboutNode("started");
  loop.Detach(EnforceRetention({loop, node.config.retention, state_dir / "node.log", node.store,
                                node.space, node.artifacts, node.events, node.audit}));
  for (const int number : kStopSignals) loop.Detach(CloseOnSignal(node, number));
  loop.Detach(ReloadOnHangUp(node));
  if (idle_seconds > 0 && !remote && !http && !fleet)
    loop.Detach(CloseWhenIdle(node, sessions, socket, idle_seconds));
  log::Info("version ", SPLOX_VERSION, " serves ", state_dir.native(), " with ",
            node.sandboxes.List().size(), " sandboxes, on cgroup v",
            node.jailer.unified_cgroups() ? 2 : 1);
  ready();
  loop.turns().Reset();  // Slow turns during start-up delayed no client.

  supervisor.WhenClosed().wait(loop.io().waitScope);
  socket.StopListening();
  if (remote) remote->StopListening();
  loop.After(kLastWordsSeconds).wait(loop.io().waitScope);
  log::Info("stopped");
  _exit(0);
}

}  // namespace splox

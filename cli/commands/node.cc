// The commands `serve`, `status`, `reload`, `drain` and `shutdown`.
#include <optional>

#include "cli/commands/commands.h"
#include "cli/node/connection.h"
#include "cli/node/node_reports.h"
#include "cli/node/node_start.h"
#include "cli/program.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

int Serve(const Arguments& arguments) { Program(SupervisorArgv(LocateNode(arguments))).Exec(); }

Connection& ReachRunning(
    const Arguments& arguments,
    const char* if_none = "`splox-node serve` starts one, as does any command that needs it.") {
  if (IsRemote(arguments)) return Connection::Reach(arguments);
  const NodeLocation location = LocateNode(arguments);
  kj::AutoCloseFd socket = FindNode(location);
  if (socket.get() < 0) {
    throw std::runtime_error("no node serves " + location.state_dir.string() + ". " + if_none);
  }
  Connection& connection = Connection::Open(std::move(socket));
  connection.NotifyIfConfigDiffers(location.config);
  return connection;
}

int Status(const Arguments& arguments) {
  Connection& connection = ReachRunning(arguments);
  const auto response = connection.Wait(connection.node().statusRequest().send());
  Print(ReportStatus(response.getStatus(), arguments.json()));
  return 0;
}

int ReloadNode(const Arguments& arguments) {
  Connection& connection = ReachRunning(
      arguments, "There is nothing to reload: the next node reads the config when it starts.");
  Print(ReportReload(connection.Wait(connection.node().reloadRequest().send()), arguments.json()));
  return 0;
}

int DrainNode(const Arguments& arguments) {
  const bool cancel = arguments.Has("--cancel"), wait = !arguments.Has("--no-wait");
  Connection& connection = ReachRunning(arguments);
  if (cancel) {
    connection.Wait(connection.node().undrainRequest().send());
  } else {
    auto request = connection.node().drainRequest();
    request.setWait(wait);
    connection.Wait(request.send());
  }
  Print(ReportDrain(!cancel, !cancel && wait, arguments.json()));
  return 0;
}

int Shutdown(const Arguments& arguments) {
  const bool stop_sandboxes = arguments.Has("--stop-sandboxes");
  if (IsRemote(arguments)) {
    Connection& connection = Connection::Reach(arguments);
    connection.Wait(connection.ShutDownNode(stop_sandboxes));
    Print(ReportShutdown(true, arguments.json()));
    return 0;
  }
  kj::AutoCloseFd socket = FindNode(LocateNode(arguments));
  const bool was_running = socket.get() >= 0;
  if (was_running) {
    std::optional<ProcessWatch> process;
    if (const pid_t pid = PeerPid(socket); pid != 0) process.emplace(pid);
    Connection& connection = Connection::Open(std::move(socket));
    connection.Wait(connection.ShutDownNode(stop_sandboxes));
    if (process) process->AwaitEnd(-1);
  } else if (stop_sandboxes) {
    Notify(
        "only a node can stop sandboxes. If an earlier one left some running, start one with "
        "`splox-node sandbox list` and repeat this command.");
  }
  Print(ReportShutdown(was_running, arguments.json()));
  return 0;
}

constexpr Option kShutdownOptions[] = {
    {"--stop-sandboxes", "", "Stop the named sandboxes too; each starts again with its next call"}};
constexpr Option kDrainOptions[] = {{"--no-wait", "", "Return at once"},
                                    {"--cancel", "", "Take new work again"}};

}  // namespace

constexpr Command kServe{
    .name = "serve",
    .usage = "[--config FILE]",
    .summary = "Run a node in the foreground",
    .details = "Without --config it reads /etc/splox-node/config.toml, if that exists.",
    .example = "splox-node serve --state-dir /srv/splox --config node.toml",
    .run = Serve,
    .local_only = true,
};

constexpr Command kStatus{
    .name = "status",
    .usage = "[--json]",
    .summary = "Show whether a node is running, and what it holds",
    .details = "It never starts a node. Without one, the exit status is 1.",
    .example = "splox-node status --json",
    .run = Status,
};

constexpr Command kReload{
    .name = "reload",
    .usage = "[--json]",
    .summary = "Apply a changed config, while runs and sandboxes go on",
    .details =
        "It shows which keys have changed, and which of them need a restart. If the file is bad,\n"
        "the node keeps the config that it had. SIGHUP reloads too.",
    .example = "splox-node reload",
    .run = ReloadNode,
};

constexpr Command kDrain{
    .name = "drain",
    .usage = "[--no-wait | --cancel]",
    .summary = "Refuse new work, and wait for the work in progress",
    .details =
        "New sandboxes, starts and agent runs are refused until --cancel or a restart. It returns\n"
        "once no agent run and no ephemeral sandbox is left.",
    .example = "splox-node drain && splox-node shutdown",
    .groups = {{"Options", kDrainOptions}},
    .run = DrainNode,
};

constexpr Command kShutdown{
    .name = "shutdown",
    .usage = "[--stop-sandboxes]",
    .summary = "End the node, and wait until it is gone",
    .details =
        "Runs and ephemeral sandboxes end with it. Named sandboxes keep running, and the next\n"
        "node adopts them.",
    .example = "splox-node shutdown --stop-sandboxes",
    .groups = {{"Options", kShutdownOptions}},
    .run = Shutdown,
};

}  // namespace splox::cli

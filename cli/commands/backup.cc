// The commands `backup` and `restore`.
#include <csignal>

#include "base/descriptors.h"
#include "base/quantities.h"
#include "cli/checkpoints/download.h"
#include "cli/commands/commands.h"
#include "cli/images/sources.h"
#include "cli/json_line.h"
#include "cli/node/node_start.h"
#include "cli/program.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr size_t kLongestRestoreReport = 1 << 16;

int BackUpNode(const Arguments& arguments) {
  const std::string path = arguments.Text("FILE");
  RefuseTerminalForArchive(path);
  Connection& connection = Connection::Reach(arguments);
  const auto ask = [&](rpc::ByteSink::Client sink) {
    auto request = connection.node().backupRequest();
    request.setArchive(sink);
    return request.send().ignoreResult();
  };
  const SavedArchive saved =
      SaveArchive(connection, {path, "splox-node.backup", "Backing up", !arguments.json(), ask});
  if (saved.path.empty()) return saved.status;
  Print(arguments.json()
            ? JsonLine({{"path", saved.path}, {"bytes", saved.bytes}})
            : OneLine("The node is in " + saved.path + ", " + FormatSize(saved.bytes) + ".") +
                  '\n');
  return 0;
}

void RefuseRunsInProgress(const NodeLocation& location) {
  kj::AutoCloseFd socket = FindNode(location);
  if (socket.get() < 0) return;
  Connection& connection = Connection::Open(std::move(socket));
  if (connection.Wait(connection.node().statusRequest().send()).getStatus().getRuns() == 0) return;
  throw std::runtime_error(
      "the node has a run in progress, which a restore would end. Wait for it with `splox-node "
      "drain`, or add --force.");
}

// A restore does not go through the node, which may be unable to start on its current state.
int RestoreNode(const Arguments& arguments) {
  const NodeLocation location = LocateNode(arguments);
  const int file = OpenArchive(arguments.Text("FILE"));
  if (!arguments.Has("--force")) RefuseRunsInProgress(location);
  std::vector<std::string> argv = SupervisorArgv(location);
  argv.emplace_back("--restore");
  signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, there would be no exit status to read.
  Pipe report = MakePipe();
  const pid_t child = Program(std::move(argv))
                          .Spawn(Program::Own::kProcessGroup, {file, report.write, report.write});
  report.write = nullptr;
  const std::string said = ReadInput(report.read, kLongestRestoreReport);
  if (Reap(child) != 0) throw std::runtime_error(said.empty() ? "the restore was killed." : said);
  if (arguments.json()) {
    Print(JsonLine({{"state_dir", location.state_dir.string()}, {"replaced", OrNull(said)}}));
    return 0;
  }
  Print(
      OneLine("Restored " + location.state_dir.string() + ".") + '\n' +
      (said.empty() ? ""
                    : OneLine("What it had is in " + said + ", until you delete that.") + '\n') +
      "No node runs now. Start it as you usually do, such as with `systemctl start splox-node`.\n");
  return 0;
}

constexpr Option kBackupOptions[] = {
    {"FILE", "", "A file, a directory, or - for standard output", Option::kRequired}};
constexpr Option kNodeRestoreOptions[] = {
    {"FILE", "", "What `backup` wrote, or - for standard input", Option::kRequired},
    {"--force", "", "End the runs in progress, which otherwise refuse it"}};

}  // namespace

constexpr Command kBackup{
    .name = "backup",
    .usage = "FILE",
    .summary = "Write the whole node to a file, while it runs",
    .details =
        "It has the records, named sandboxes, checkpoints, images and artifacts. It lacks the\n"
        "config, and the host's directories that sandboxes mount.",
    .example = "splox-node backup /srv/backups/node.backup",
    .groups = {{"Arguments", kBackupOptions}},
    .run = BackUpNode,
};

constexpr Command kRestore{
    .name = "restore",
    .usage = "FILE [--force]",
    .summary = "Replace the node's state with a backup",
    .details =
        "Once the backup has proved whole, the node and its sandboxes are stopped. What the node\n"
        "had is kept in a folder replaced.* of the state directory.",
    .example = "splox-node restore /srv/backups/node.backup",
    .groups = {{"Options", kNodeRestoreOptions}},
    .run = RestoreNode,
    .local_only = true,
};

}  // namespace splox::cli

#include <sys/socket.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/doctor/host_checks.h"
#include "cli/doctor/sandbox_checks.h"
#include "cli/doctor/suspects.h"
#include "cli/failure.h"
#include "cli/node/node_start.h"
#include "cli/program.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace doctor {
namespace {

constexpr int kShutdownPatienceMs = 60'000;

bool RunsAsCaller(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

// A node left idle would keep the service from starting on the same directory.
void EndNode(Connection& connection, pid_t pid) {
  const ProcessWatch process(pid);
  kj::runCatchingExceptions([&] { connection.Wait(connection.ShutDownNode(false)); });
  process.AwaitEnd(kShutdownPatienceMs);
}

Findings ExamineOwnNode(const NodeLocation& location, kj::AutoCloseFd socket) {
  Findings findings = CheckHost(location);
  const Findings files = CheckNodeFiles(location);
  Append(findings, files);
  if (socket.get() < 0 && HasProblem(files)) return findings;

  StartedNode node{std::move(socket), false};
  try {
    if (node.socket.get() < 0) node = StartNode(location);
  } catch (const std::exception&) {
    Append(findings, FindSuspects());
    findings.push_back(ProblemFromFailure("node", "`splox-node serve` shows its log."));
    return findings;
  }
  Append(findings, CheckRecords(location));
  const pid_t pid = PeerPid(node.socket);
  Connection& connection = Connection::Open(std::move(node.socket));
  SandboxChecks checks(connection, /*sees_host=*/true);
  const Findings inside = checks.Run();
  if (checks.cannot_build()) Append(findings, FindSuspects());
  Append(findings, inside);
  if (node.ours) EndNode(connection, pid);
  return findings;
}

Findings Examine(const Arguments& arguments) {
  if (IsRemote(arguments)) return SandboxChecks(Connection::Reach(arguments), false).Run();
  const NodeLocation location = LocateNode(arguments);
  std::error_code unknown;
  const bool may_be_served = !std::filesystem::is_regular_file(location.state_dir, unknown);
  kj::AutoCloseFd socket = may_be_served ? FindNode(location) : kj::AutoCloseFd();
  if (socket.get() < 0 || RunsAsCaller(socket)) return ExamineOwnNode(location, std::move(socket));
  // What the caller may do on this host says nothing of another user's node.
  return SandboxChecks(Connection::Open(std::move(socket)), false).Run();
}

int Run(const Arguments& arguments) {
  Findings findings;
  try {
    findings = Examine(arguments);
  } catch (const UsageError&) {
    throw;
  } catch (...) {
    findings = {ProblemFromFailure("node", "Check --state-dir or --node.")};
  }
  Print(ReportFindings(findings, arguments.json()));
  return HasProblem(findings) ? 1 : 0;
}

}  // namespace
}  // namespace doctor

constexpr Command kDoctor{
    .name = "doctor",
    .usage = "[--json]",
    .summary = "Build a sandbox, and name each problem of this host with its fix",
    .details =
        "It checks from inside that the filter and the limits hold. If no node is running, it\n"
        "starts one and ends it again. The exit status is 1 after a problem, and 0 after mere "
        "warnings.",
    .example = "splox-node doctor",
    .run = doctor::Run,
};

}  // namespace splox::cli

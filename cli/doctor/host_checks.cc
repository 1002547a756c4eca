#include "cli/doctor/host_checks.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "base/host_root.h"
#include "base/quantities.h"
#include "cli/failure.h"
#include "cli/node/node_start.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "rpc/local_socket.h"

namespace splox::cli::doctor {
namespace {

namespace fs = std::filesystem;

constexpr std::pair<int, int> kOldestKernel{6, 1};
constexpr uint64_t kTooLittleSpace = 512ULL << 20, kLittleSpace = 5ULL << 30;
constexpr int kConfigTimeoutMs = 60'000;

constexpr NeededProgram kDiskPrograms[] = {
    {"mkfs.ext4", "e2fsprogs", Finding::kProblem, "the disks of named sandboxes"},
    {"mkfs.xfs", "xfsprogs", Finding::kWarning, "disks, unless the state directory has reflinks"},
};

Finding CheckKernel() {
  utsname machine;
  uname(&machine);
  std::pair<int, int> version;
  sscanf(machine.release, "%d.%d", &version.first, &version.second);
  const std::string name = std::string("Linux ") + machine.release;
  if (version >= kOldestKernel) return {"kernel", Finding::kOk, name};
  return {"kernel", Finding::kProblem, name + " is older than 6.1",
          "Boot Linux 6.1 or later. On Ubuntu 22.04, install linux-generic-hwe-22.04."};
}

// Sandboxes see only /usr, and the node has its own ripgrep from PATH.
Finding CheckProgram(const NeededProgram& program) {
  const auto has_it = [&](const fs::path& directory) {
    return access((directory / program.name).c_str(), X_OK) == 0;
  };
  bool found = std::ranges::any_of(
      std::initializer_list<const char*>{"/usr/local/bin", "/usr/bin", "/usr/sbin"}, has_it);
  try {
    if (strcmp(program.name, "rg") == 0) found = found || !FindProgram(program.name).empty();
  } catch (const std::runtime_error&) {
    found = false;
  }
  return ProgramFinding(program, found);
}

Finding CheckLoopDevices() {
  const kj::AutoCloseFd control(open("/dev/loop-control", O_RDWR | O_CLOEXEC));
  if (control.get() >= 0) return {"loop devices", Finding::kOk, "available"};
  return {"loop devices", Finding::kProblem,
          std::string("named sandboxes need them, but /dev/loop-control gives: ") + strerror(errno),
          "Run `modprobe loop`. In a container, pass in the host's /dev/loop*."};
}

fs::path NearestExisting(fs::path path) {
  while (access(path.c_str(), F_OK) < 0 && path.has_relative_path()) path = path.parent_path();
  return path;
}

Finding CheckFreeSpace(const fs::path& state_dir) {
  std::error_code unknown;
  return FreeSpaceFinding(fs::space(NearestExisting(state_dir), unknown).available, state_dir);
}

// Only the supervisor has the config parser, so it is run to do the check.
Finding CheckConfig(const NodeLocation& location) {
  std::vector<std::string> argv = SupervisorArgv(location);
  argv.emplace_back("--check-config");
  try {
    const std::string file = Program(std::move(argv)).Run(kConfigTimeoutMs);
    return {"config", Finding::kOk, file.empty() ? "no file, so the defaults apply" : file};
  } catch (const std::exception&) {
    constexpr std::string_view kPrefix = "splox-node: ";
    std::string said = DescribeCurrentException();
    said.erase(said.find_last_not_of('\n') + 1);
    if (const size_t at = said.find(kPrefix); at != std::string::npos) {
      return {"config", Finding::kProblem, said.substr(at + kPrefix.size()),
              "Correct the file, or name another with --config. A node that runs takes the "
              "corrected file with `splox-node reload`."};
    }
    return {"supervisor", Finding::kProblem, said, "Install splox-node again."};
  }
}

// Whoever may rename a directory on the way can put their own in its place.
std::optional<Finding> CheckParents(const fs::path& state_dir) {
  std::error_code error;
  for (fs::path path = fs::weakly_canonical(state_dir, error); path.has_relative_path();) {
    path = path.parent_path();
    struct stat status;
    if (stat(path.c_str(), &status) < 0) continue;
    if ((status.st_mode & (S_IWOTH | S_ISVTX)) != S_IWOTH) continue;
    return Finding{"state directory", Finding::kWarning,
                   "everyone may write to " + path.string() + ", and so replace the directory",
                   "Run `chmod o-w " + ShellWord(path.native()) + "`."};
  }
  return std::nullopt;
}

Finding CheckStateDirectory(const fs::path& state_dir) {
  const auto problem = [](std::string detail, std::string fix) {
    return Finding{"state directory", Finding::kProblem, std::move(detail), std::move(fix)};
  };
  const fs::path nearest = NearestExisting(state_dir);
  const std::string word = ShellWord(state_dir.native());
  struct stat status {};
  stat(nearest.c_str(), &status);
  if (!S_ISDIR(status.st_mode)) {
    return problem(nearest.string() + " is not a directory", "Name another with --state-dir.");
  }
  if (nearest == state_dir && status.st_uid != geteuid()) {
    return problem(state_dir.string() + " belongs to uid " + std::to_string(status.st_uid) +
                       ", who could take over a node of yours",
                   "Run the node as that user, or name another directory with --state-dir.");
  }
  if (nearest == state_dir && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return problem("others may write to " + state_dir.string() + ", and could take over the node",
                   "Run `chmod go-w " + word + "`.");
  }
  if (access(nearest.c_str(), W_OK | X_OK) < 0) {
    return problem("cannot write to " + nearest.string() + ": " + strerror(errno),
                   "Name another directory with --state-dir.");
  }
  return CheckParents(state_dir).value_or(Finding{"state directory", Finding::kOk, state_dir});
}

}  // namespace

Findings CheckHost(const NodeLocation& location) {
  Findings findings{CheckKernel()};
  for (const NeededProgram& program : kAgentPrograms) findings.push_back(CheckProgram(program));
  if (IsHostRoot()) {
    for (const NeededProgram& program : kDiskPrograms) findings.push_back(CheckProgram(program));
    findings.push_back(CheckLoopDevices());
  }
  findings.push_back(CheckFreeSpace(location.state_dir));
  return findings;
}

Findings CheckNodeFiles(const NodeLocation& location) {
  return {CheckConfig(location), CheckStateDirectory(location.state_dir)};
}

Findings CheckRecords(const NodeLocation& location) {
  Findings findings;
  std::ifstream file(location.state_dir / rpc::kBadRecordsFile);
  for (std::string problem, fix; std::getline(file, problem, '\t') && std::getline(file, fix);) {
    findings.push_back({"sandbox record", Finding::kProblem, problem, fix});
  }
  return findings;
}

Finding FreeSpaceFinding(uint64_t bytes, const std::string& place) {
  const std::string detail = FormatSize(bytes) + " for " + place;
  if (bytes >= kLittleSpace) return {"free space", Finding::kOk, detail};
  return {"free space", bytes < kTooLittleSpace ? Finding::kProblem : Finding::kWarning,
          "only " + detail,
          "Remove sandboxes and artifacts that are done with, or move the state directory to a "
          "larger file system."};
}

}  // namespace splox::cli::doctor

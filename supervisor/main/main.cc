// splox-supervisor, which `splox-node serve` becomes. It is a program of its own so that the CLI
// need not load its libraries.
#include <fcntl.h>
#include <getopt.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/descriptors.h"
#include "base/log.h"
#include "jail/host/scope.h"
#include "supervisor/main/lifecycle.h"
#include "supervisor/store/state_lock.h"
#include "supervisor/transfer/backup/reader.h"
#include "supervisor/transfer/backup/restore.h"
#include "supervisor/transfer/backup/writer.h"

namespace splox {
namespace {

constexpr int kAlreadyServed = 3;

struct Options {
  std::filesystem::path state_dir;
  std::filesystem::path config;
  double idle_seconds = 0;
  // Set for a node started in the background: closed once it listens, or told why it cannot.
  int ready_fd = -1;
  bool only_check_config = false;
  // A job that the program does in place of serving. See supervisor/transfer/backup/.
  enum class Job { kNone, kWriteBackup, kReadBackup, kRestore } job = Job::kNone;
  uint64_t reserve = 0;
};

Options ParseOptions(int argc, char** argv) {
  const option known[] = {{"state-dir", required_argument, nullptr, 's'},
                          {"config", required_argument, nullptr, 'c'},
                          {"idle-exit", required_argument, nullptr, 'i'},
                          {"ready-fd", required_argument, nullptr, 'r'},
                          {"check-config", no_argument, nullptr, 'k'},
                          {"write-backup", no_argument, nullptr, 'w'},
                          {"read-backup", required_argument, nullptr, 'b'},
                          {"restore", no_argument, nullptr, 'e'},
                          {}};
  Options options;
  for (int key; (key = getopt_long(argc, argv, "", known, nullptr)) != -1 && key != '?';) {
    if (key == 's') options.state_dir = optarg;
    if (key == 'c') options.config = optarg;
    if (key == 'i') options.idle_seconds = atof(optarg);
    if (key == 'r') options.ready_fd = atoi(optarg);
    if (key == 'k') options.only_check_config = true;
    if (key == 'w') options.job = Options::Job::kWriteBackup;
    if (key == 'b') options.job = Options::Job::kReadBackup;
    if (key == 'b') options.reserve = strtoull(optarg, nullptr, 10);
    if (key == 'e') options.job = Options::Job::kRestore;
  }
  if (!options.state_dir.is_absolute()) Fail("splox-supervisor is started by `splox-node serve`");
  return options;
}

// Prints the job's result or its failure, for the process that has started it.
int DoJob(const Options& options) try {
  umask(077);
  if (options.job == Options::Job::kWriteBackup) backup::WriterMain(options.state_dir);
  if (options.job == Options::Job::kReadBackup)
    backup::ReaderMain(options.state_dir, options.reserve);
  if (options.job != Options::Job::kRestore) return 0;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const Config config = LoadConfig(options.config.empty() ? FindDefaultConfig() : options.config);
  WriteAll(STDOUT_FILENO, backup::Restore(config, options.state_dir, STDIN_FILENO).native());
  return 0;
} catch (...) {
  WriteAll(STDERR_FILENO, CurrentFailure());
  return 1;
}

int Main(const Options& options, char** argv) {
  if (options.job != Options::Job::kNone) _exit(DoJob(options));
  Config config = LoadConfig(options.config.empty() ? FindDefaultConfig() : options.config);
  if (options.only_check_config) _exit(WriteAll(STDOUT_FILENO, config.path.native()) ? 0 : 1);
  jail::EnsureOwnCgroup(argv);
  umask(077);
  const auto lock = LockStateDirectory(options.state_dir);
  if (!lock) return kAlreadyServed;
  Check(chdir("/"), "leave the working directory");
  if (options.ready_fd >= 0) {
    dup2(Open(options.state_dir / "node.log", O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
  }
  log::Start("supervisor");
  if (const auto replaced = backup::SettleRestore(options.state_dir); !replaced.empty()) {
    log::Info("has completed a restore; the earlier state is in ", replaced.native());
  }
  Serve(std::move(config), options.state_dir, options.idle_seconds,
        [&options] { close(options.ready_fd); });
}

}  // namespace
}  // namespace splox

int main(int argc, char** argv) {
  using namespace splox;
  Options options;
  int status = 1;
  std::string failure;
  try {
    options = ParseOptions(argc, argv);
    status = Main(options, argv);
    failure = "another node already serves " + options.state_dir.string() +
              ". Use it, stop it with `splox-node shutdown`, or choose another --state-dir.";
  } catch (...) {
    failure = CurrentFailure();
  }
  if (!WriteAll(options.ready_fd, failure)) fprintf(stderr, "splox-node: %s\n", failure.c_str());
  _exit(status);
}

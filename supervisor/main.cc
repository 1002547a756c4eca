// splox-supervisor, which `splox-node serve` becomes. It is a program of its own so that the CLI
// need not load its libraries.
#include <fcntl.h>
#include <getopt.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "jail/descriptors.h"
#include "jail/host/cgroups.h"
#include "rpc/log.h"
#include "supervisor/lifecycle.h"

namespace splox {
namespace {

constexpr int kAlreadyServed = 3;

struct Options {
  std::filesystem::path state_dir;
  std::filesystem::path config;
  double idle_seconds = 0;
  // Set for a node started in the background: closed once it listens, or told why it cannot.
  int ready_fd = -1;
};

Options ParseOptions(int argc, char** argv) {
  const option known[] = {{"state-dir", required_argument, nullptr, 's'},
                          {"config", required_argument, nullptr, 'c'},
                          {"idle-exit", required_argument, nullptr, 'i'},
                          {"ready-fd", required_argument, nullptr, 'r'},
                          {}};
  Options options;
  for (int key; (key = getopt_long(argc, argv, "", known, nullptr)) != -1 && key != '?';) {
    if (key == 's') options.state_dir = optarg;
    if (key == 'c') options.config = optarg;
    if (key == 'i') options.idle_seconds = atof(optarg);
    if (key == 'r') options.ready_fd = atoi(optarg);
  }
  if (!options.state_dir.is_absolute()) Fail("splox-supervisor is started by `splox-node serve`");
  return options;
}

// Runs this program again, as the same process, in a cgroup that systemd makes for it.
void MoveToOwnScope(char** argv) {
  constexpr char kTried[] = "SPLOX_IN_SCOPE";
  if (getenv(kTried) == nullptr && std::filesystem::exists("/run/systemd/system")) {
    setenv(kTried, "1", 1);
    const std::string self = std::filesystem::read_symlink("/proc/self/exe");
    std::vector<const char*> command{"systemd-run",
                                     "--scope",
                                     "--quiet",
                                     "--collect",
                                     "--property=Delegate=yes",
                                     "--property=TasksMax=infinity",  // Each sandbox has its own.
                                     "--description=splox-node",
                                     "--",
                                     self.c_str()};
    while (*argv != nullptr) command.push_back(*++argv);
    execvp(command[0], const_cast<char**>(command.data()));
  }
  Fail(
      "on cgroup v2 the node needs a cgroup to itself, but shares one with other processes, and "
      "systemd did not give it a scope. Start it in an empty cgroup that has the memory and pids "
      "controllers.");
}

int Main(const Options& options, char** argv) {
  if (geteuid() != 0) Fail("the node needs root, to build sandboxes. Run it with sudo.");
  Config config = LoadConfig(options.config);
  if (jail::SharesUnifiedCgroup()) MoveToOwnScope(argv);
  umask(077);
  const auto lock = LockStateDirectory(options.state_dir);
  if (!lock) return kAlreadyServed;
  Check(chdir("/"), "leave the working directory");
  if (options.ready_fd >= 0) {
    dup2(Open(options.state_dir / "node.log", O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
  }
  log::Start("supervisor", log::Level::kInfo);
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

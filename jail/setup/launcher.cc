#include "jail/setup/launcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/descriptors.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/framing.h"
#include "jail/setup/cgroups.h"
#include "jail/setup/namespaces.h"
#include "jail/setup/network.h"
#include "jail/setup/privileges.h"
#include "jail/setup/proc.h"
#include "jail/setup/root.h"

namespace splox::jail {
namespace {

// The next supervisor cleans up leftovers only once, so the launcher must build nothing after this
// supervisor has died.
void EndWithSupervisor(int control) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (pollfd hung_up{control}; poll(&hung_up, 1, 0) > 0) _exit(1);
}

// Binds by a relative name, since the whole path may not fit a socket address.
Fd BindForAdoption(const std::filesystem::path& path) {
  if (path.empty()) return {};
  Fd listener = CheckFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make pid 1's socket");
  sockaddr_un address{.sun_family = AF_UNIX};
  path.filename().string().copy(address.sun_path, sizeof address.sun_path - 1);
  Check(chdir(path.parent_path().c_str()), "enter the directory of", path.native());
  unlink(address.sun_path);
  Check(bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address), "bind",
        path.native());
  return listener;
}

Facts GatherFacts(const LaunchSpec& spec, uint64_t disk_bytes) {
  rlimit files;
  Check(getrlimit(RLIMIT_NOFILE, &files), "read a resource limit");
  Facts facts;
  facts.set_disk_bytes(disk_bytes);
  facts.set_disk_is_memory(!spec.has_disk());
  facts.set_host_version(spec.host_version());
  facts.set_lifted_refusals(spec.lifted_refusals());
  facts.set_open_files(files.rlim_cur);
  facts.set_most_open_files(files.rlim_max);
  facts.set_network(NetworkOf(CheckFd(socket(AF_UNIX, SOCK_STREAM, 0), "make a socket")));
  return facts;
}

// Runs with every capability in the new user namespace, and none on the host.
[[noreturn]] void EnterJail(const LaunchSpec& spec, uint64_t disk_bytes, Fd root_is_built,
                            InitDescriptors init, InitMain run_init) {
  EnterNewNetwork();  // The slowest step, so it runs while the launcher builds the root.
  char built;
  if (read(root_is_built, &built, 1) != 1) _exit(1);  // The launcher has reported why.
  PivotIntoRoot();
  SetNamespacedSysctls(spec);
  // The kernel lets a nested sandbox mount a /proc only if no part of this one is covered.
  if (!spec.nested()) MaskProc();
  StartCleanSession(spec.pids());
  DropCapabilities(spec);
  init.set_id_calls = LoadFilter(spec);  // Last: the steps above need calls that it refuses.
  ReadAll(root_is_built);  // The launcher closes the pipe once it has finished with the disk.
  root_is_built = nullptr;
  run_init(std::move(init), GatherFacts(spec, disk_bytes));
  _exit(1);
}

}  // namespace

// Runs with the node's privileges.
void Launch(const LaunchSpec& spec, int control, Fd first_worker, Fd disk, InitMain run_init) {
  EndWithSupervisor(control);
  Fd cgroup = CreateCgroups(spec);
  Fd listener = BindForAdoption(spec.listen_path());
  if (spec.one_id()) AssumeOwnRoot();
  RootBuilder root(spec, std::move(disk));
  if (!spec.one_id()) AssumeSandboxId(spec.first_host_id());

  EndWithSupervisor(control);  // A change of user clears PR_SET_PDEATHSIG.
  Pipe root_is_built = MakePipe();
  const pid_t pid = CloneIntoNamespaces(std::move(cgroup));
  if (pid == 0) {
    root.Abandon();
    root_is_built.write = nullptr;
    EnterJail(spec, root.disk_bytes(), std::move(root_is_built.read),
              {control, std::move(listener), std::move(first_worker)}, run_init);
  }
  InitReport report;
  report.set_pid(pid);
  SendFrame(control, report);

  root.Build(spec.one_id() ? MapOnlyUser(pid) : MapSandboxIds(pid, spec.first_host_id()));
  report.set_disk_device(root.disk_device());
  if (!root.disk_device().empty()) SendFrame(control, report);
  WriteAll(root_is_built.write, "!");
  root.Finish();
}

}  // namespace splox::jail

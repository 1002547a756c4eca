#include "jail/host/jailer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/descriptors.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/refusals.h"

namespace splox::jail {
namespace {

namespace fs = std::filesystem;

// Pid 1 runs from a sealed copy, so nothing inside can reach the program on the host.
Fd SealedCopy(const fs::path& program) {
  Fd copy = MakeMemoryFile("splox-jail", ReadFile(program), MFD_ALLOW_SEALING);
  Check(fcntl(copy, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE), "seal",
        program.native());
  // A file that is open for writing cannot be run.
  return Open(PathOf(copy), O_RDONLY);
}

// A supervisor may be started in another cgroup than the last one was, so each adds its cgroups to
// the file `list`.
std::set<std::string> NoteCgroups(const fs::path& list, std::set<std::string> directories) {
  std::ifstream earlier(list);
  for (std::string line; getline(earlier, line);) {
    if (fs::exists(line)) directories.insert(line);
  }
  std::ofstream now(list);
  for (const std::string& directory : directories) now << directory << '\n';
  return directories;
}

}  // namespace

void DescribeLogin(const Login& login, LaunchSpec& tree) {
  if (login == Login()) return;
  LoginSpec& wire = *tree.mutable_login();
  wire.set_name(login.name);
  wire.set_uid(login.uid);
  wire.set_gid(login.gid);
  wire.mutable_groups()->Add(login.groups.begin(), login.groups.end());
  wire.set_home(login.home);
  wire.set_workdir(login.workdir);
}

Jailer::Jailer(EventLoop& loop, IdRanges& ids, const Options& options)
    : loop_(loop),
      ids_(ids),
      stage_(options.directory / "stage"),
      program_(SealedCopy(options.program)),
      null_(Open("/dev/null", O_RDWR)),
      cgroup_name_(options.cgroup_name),
      cgroup_(CreateNodeCgroup(cgroup_name_)),
      shortfalls_(FindShortfalls(cgroup_)) {
  fs::create_directories(stage_);
  node_cgroups_ = NoteCgroups(options.directory / "cgroups", cgroup_.Directories());
}

kj::Promise<kj::Own<Jail>> Jailer::Launch(JailRequest request) {
  IdRanges::Claim ids = request.ids ? request.ids : ids_.ClaimFree();
  Cgroup cgroup = cgroup_.Child(request.id);
  if (request.tree.listen_path().empty()) cgroup = cgroup.WithoutFreezer();
  SocketPair control = MakeSocketPair();
  SocketPair worker = MakeSocketPair();

  LaunchSpec& spec = request.tree;
  spec.set_first_host_id(*ids);
  spec.set_one_id(ids_.shared());
  spec.set_pids(request.limits.pids);
  if (cgroup.Has("memory")) {
    spec.set_scratch_bytes(std::min(spec.scratch_bytes(), MostScratchBytes(request.limits)));
  }
  spec.set_stage(stage_);
  spec.set_has_disk(request.disk.get() >= 0);
  cgroup.Describe(request.limits, spec);
  FilterOptions& filter = request.filter;
  filter.judges_set_id = std::ranges::any_of(spec.mounts(), [](const HostMount& mount) {
    return mount.writable() && !mount.has_volume();
  });
  spec.set_filter(Filter(filter));
  spec.set_nested(filter.nested);
  spec.set_judges_set_id(filter.judges_set_id);
  spec.set_lifted_refusals((filter.nested ? kNamespaces : 0U) | (filter.tracing ? kTracing : 0U) |
                           (filter.judges_set_id ? 0U : kSetIdOnHost));
  std::vector<int> attached{worker.theirs};
  if (spec.has_disk()) attached.push_back(request.disk);
  const std::string frame = EncodeFrame(spec);
  if (SendWithDescriptors(control.ours, frame, attached, MSG_DONTWAIT) != std::ssize(frame)) {
    Fail("the sandbox's spec is too large for its launcher");
  }

  const pid_t launcher =
      StartHostProgram({program_, {"splox-jail"}, {}, {null_, null_, null_, control.theirs}});
  auto jail = kj::refcounted<Jail>(loop_, std::move(control.ours), std::move(cgroup),
                                   std::move(ids), request.limits);
  auto launched = jail->AwaitLaunch(launcher, std::move(worker.ours));
  return Track(kj::mv(jail), kj::mv(launched));
}

kj::Promise<kj::Own<Jail>> Jailer::Adopt(Fd control, Limits limits) {
  ucred init;
  socklen_t size = sizeof init;
  Check(getsockopt(control, SOL_SOCKET, SO_PEERCRED, &init, &size), "identify pid 1");
  auto jail =
      kj::refcounted<Jail>(loop_, std::move(control), Cgroup::Of(init.pid).Below(cgroup_name_),
                           ids_.Reclaim(init.uid), limits);
  auto greeted = jail->AwaitGreeting(init.pid);
  return Track(kj::mv(jail), kj::mv(greeted));
}

Task<kj::Own<Jail>> Jailer::Track(kj::Own<Jail> jail, kj::Promise<void> started) {
  co_await started;
  ++jails_;
  loop_.Detach(jail->WhenEnded().then([this] { --jails_; }));
  co_return kj::mv(jail);
}

std::shared_ptr<void> Jailer::ResumeIfWeDie(const Jail& jail) {
  std::vector<std::string> argv{"splox-jail", "continue", std::to_string(jail.pid())};
  if (jail.cgroup().Has("freezer")) {
    const auto [file, value] = jail.cgroup().HowToThaw();
    argv = {"splox-jail", "thaw", file, value};
  }
  SocketPair line = MakeSocketPair();
  const pid_t pid = StartHostProgram({program_, argv, {}, {line.theirs, null_, null_}});
  auto guard = kj::heap<HostProcess>(loop_, pid);
  auto ended = guard->WhenEnded().Promise();
  loop_.Detach(ended.attach(kj::mv(guard)));
  return {nullptr,
          [socket = line.ours.release()](void*) { send(Fd(socket), "!", 1, MSG_NOSIGNAL); }};
}

kj::Promise<void> Jailer::Sweep(std::set<std::string> in_use) {
  std::set<std::string> unused;
  for (const std::string& node : node_cgroups_) {
    std::error_code gone;
    for (const auto& entry : fs::directory_iterator(node, gone)) {
      const bool is_ours_now = cgroup_.Child("supervisor").Directories().contains(entry.path());
      if (entry.is_directory() && !is_ours_now && !in_use.contains(entry.path())) {
        unused.insert(entry.path());
      }
    }
  }
  return loop_.OnThread([unused] { RemoveCgroups(unused); });
}

void Jailer::RemoveNodeCgroups() {
  LeaveNodeCgroup(cgroup_);
  for (const std::string& directory : node_cgroups_) rmdir(directory.c_str());
}

const std::string& Jailer::Filter(FilterOptions options) {
  std::string& program = filters_[options];
  if (program.empty()) program = CompileFilter(options);
  return program;
}

}  // namespace splox::jail

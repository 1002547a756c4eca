#include "bench/peer_probes.h"

#include <fcntl.h>
#include <unistd.h>

#include <memory>

#include "bench/node_probes.h"
#include "bench/rig.h"
#include "bench/stopwatch.h"
#include "cli/program.h"
#include "cli/standard_streams.h"
#include "jail/protocol/ripgrep.h"

namespace splox::bench {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int kPeerTimeoutMs = 60'000;
constexpr size_t kMaxLogBytes = 4096;

// Every peer's root is the host's /usr, and these links into it.
constexpr const char* kLinks[] = {"bin", "lib", "lib64"};

Words Joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words PeerEnvironment() { return {"PATH=" + cli::SearchPath()}; }

// One container of an OCI runtime, deleted with the rig.
class Container {
 public:
  // `args` is a JSON list.
  Container(Rig& rig, Words runtime, const std::string& role, const std::string& args)
      : rig_(rig),
        name_(runtime[0] + "-" + role),
        id_(rig.directory().filename().string() + "-" + name_),
        bundle_(rig.directory() / name_) {
    runtime[0] = cli::FindProgram(runtime[0]);
    runtime_ = Joined(runtime, {"--root", bundle_ / "state"});
    fs::create_directories(bundle_ / "root");
    for (const char* link : kLinks)
      fs::create_symlink(fs::path("usr") / link, bundle_ / "root" / link);
    // A relative cgroupsPath keeps the container's cgroups with ours.
    rig.WriteFile(name_ + "/config.json", R"({
      "ociVersion": "1.0.2", "root": {"path": "root"},
      "process": {"user": {"uid": 0, "gid": 0}, "cwd": "/", "args": )" +
                                              args + R"(},
      "mounts": [
        {"destination": "/proc", "type": "proc", "source": "proc"},
        {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
        {"destination": "/usr", "type": "bind", "source": "/usr", "options": ["rbind", "ro"]}],
      "linux": {
        "namespaces": [{"type": "mount"}, {"type": "pid"}, {"type": "network"}, {"type": "ipc"},
                       {"type": "uts"}],
        "cgroupsPath": ")" + id_ + R"("}})");
    rig.Defer([argv = Joined(runtime_, {"delete", "--force", id_})] {
      cli::Program(argv, PeerEnvironment()).Run(kPeerTimeoutMs);
    });
  }

  Words RunArgv() const { return Joined(runtime_, {"run", "--bundle", bundle_, id_}); }
  Words ExecArgv() const { return Joined(runtime_, {"exec", id_, "/bin/true"}); }

  // Its errors go to a file, because the container would hold a pipe open.
  void StartDetached() const {
    const kj::AutoCloseFd log(open(rig_.WriteFile(name_ + "/log", "").c_str(), O_RDWR | O_CLOEXEC));
    const cli::Program run(Joined(runtime_, {"run", "--detach", "--bundle", bundle_, id_}),
                           PeerEnvironment());
    if (cli::Reap(run.Spawn(cli::Program::Own::kSession, {-1, -1, log})) == 0) return;
    lseek(log, 0, SEEK_SET);
    throw std::runtime_error(runtime_[0] + " did not start: " + cli::ReadInput(log, kMaxLogBytes));
  }

 private:
  Rig& rig_;
  std::string name_;
  std::string id_;
  fs::path bundle_;
  Words runtime_;
};

Words Runc() { return {"runc"}; }
Words Runsc() { return {"runsc", "--ignore-cgroups", "--network=none"}; }

Probe FreshContainer(Rig& rig, Words runtime) {
  const Container container(rig, std::move(runtime), "run", R"(["/bin/true"])");
  return WholeProcess(container.RunArgv(), PeerEnvironment());
}

Probe LiveContainer(Rig& rig, Words runtime) {
  // Sleep for only a day, so that the container ends by itself if the benchmark is killed.
  const Container container(rig, std::move(runtime), "exec", R"(["/bin/sleep", "86400"])");
  container.StartDetached();
  return WholeProcess(container.ExecArgv(), PeerEnvironment());
}

}  // namespace

Probe WholeProcess(Words argv, Words env) {
  return [program = std::make_unique<cli::Program>(std::move(argv), std::move(env))] {
    const Stopwatch watch;
    program->Run(kPeerTimeoutMs);
    return watch.Milliseconds();
  };
}

std::string SourceTree(Rig& rig) {
  const fs::path tree = rig.directory() / "sources";
  if (fs::exists(tree)) return tree;
  std::string code;
  while (code.size() < 1024) code += "def add(left, right):\n    return left + right\n";
  for (int i = 0; i < 50'000; ++i) {
    rig.WriteFile(tree / std::to_string(i / 1000) / (std::to_string(i % 1000) + ".py"),
                  i % 1000 == 999 ? code + "needle\n" : code);
  }
  // Flush now, and not while other rows are timed.
  syncfs(kj::AutoCloseFd(open(tree.c_str(), O_RDONLY | O_CLOEXEC)));
  return tree;
}

Probe HostRipgrep(Rig& rig) {
  Words argv{cli::FindProgram(jail::kRipgrepProgram)};
  std::ranges::copy(jail::kRipgrepWalkFlags, std::back_inserter(argv));
  std::ranges::copy(jail::kRipgrepLineFlags, std::back_inserter(argv));
  return WholeProcess(
      Joined(argv, {"--no-require-git", "--max-count=201", "needle", SourceTree(rig)}),
      PeerEnvironment());
}

Probe BareSpawn(Rig& rig) {
  return WholeProcess({"/bin/bash", "-c", "true"}, SandboxEnvironment(rig));
}

Probe BareTrue(Rig& rig) { return WholeProcess({"/bin/true"}, SandboxEnvironment(rig)); }

Probe Bubblewrap(Rig&) {
  Words argv = {cli::FindProgram("bwrap"),
                "--unshare-all",
                "--ro-bind",
                "/usr",
                "/usr",
                "--proc",
                "/proc",
                "--dev",
                "/dev",
                "--tmpfs",
                "/tmp"};
  for (const std::string link : kLinks)
    argv.insert(argv.end(), {"--symlink", "usr/" + link, "/" + link});
  argv.emplace_back("/bin/true");
  return WholeProcess(std::move(argv), PeerEnvironment());
}

Probe RuncRun(Rig& rig) { return FreshContainer(rig, Runc()); }

Probe RuncExec(Rig& rig) { return LiveContainer(rig, Runc()); }

Probe RunscRun(Rig& rig) { return FreshContainer(rig, Runsc()); }

Probe RunscExec(Rig& rig) { return LiveContainer(rig, Runsc()); }

}  // namespace splox::bench

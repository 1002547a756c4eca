#include "bench/workloads.h"

#include <unistd.h>

#include <fstream>

#include "base/errors.h"
#include "bench/rig.h"
#include "bench/stopwatch.h"
#include "cli/failure.h"
#include "cli/program.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"

namespace splox::bench {
namespace {

namespace fs = std::filesystem;

constexpr int kTimeoutMs = 600'000;
constexpr uid_t kNobody = 65534;

constexpr char kMakeStream[] = "yes 0123456789abcde | head -c $BYTES > big";

constexpr char kMakeSources[] = R"(for n in $(seq 16); do
  printf '#include <%s.h>\n' stdio stdlib string math pthread signal unistd > unit$n.c
  for f in $(seq 10); do
    echo "int f${n}_$f(char* s) { int h = $f; while (*s) h = h * 31 + printf(\"%c\", *s++); return h; }"
  done >> unit$n.c
done
echo 'int main(void) { return 0; }' > main.c)";

constexpr char kMakeRepository[] = R"(git init -q origin && cd origin
for d in $(seq 40); do mkdir d$d; seq ${d}000000 ${d}049999 | split -l 1000 - d$d/f; done
git add . && git -c user.name=bench -c user.email=bench@localhost commit -qm files && git gc -q)";

// A quarter of a stream, in files of 24 KiB that compress to about a third.
constexpr char kMakeArchive[] = R"(mkdir files && cd files
for d in $(seq 16); do mkdir d$d; seq ${d}00000000 7 ${d}99999999 | head -c $((BYTES / 64)) | split -a4 -b 24K - d$d/f; done
mkdir bin; touch bin/sh; tar -cf ../files.tar .; cd ..; rm -r files; gzip -1 -k files.tar)";

constexpr WorkloadRow kRows[] = {
    {"stream-out", "A stream out of `exec`", kMakeStream, "cat big | cat > /dev/null",
     R"("$NODE" exec -s work -- cat big | cat > /dev/null)", "", 2},
    {"stream-in", "A stream into `exec -i`", kMakeStream, "cat big | cat > /dev/null",
     R"(cat big | "$NODE" exec -s work -i -- sh -c 'cat > /dev/null')", "", 2},
    {"cp-in", "A file into a sandbox", kMakeStream, "cat big | cat > copy",
     R"("$NODE" cp big work:copy)", "rm -f copy", 2},
    {"cp-out", "A file out of a sandbox", kMakeStream, "cat big | cat > copy",
     R"("$NODE" cp work:big copy)", "rm -f copy", 2},
    {"compile", "cc -O2 on 17 files", kMakeSources, "cc -O2 -o program *.c", nullptr,
     "rm -f program", 1.1},
    {"clone", "git clone of 2,000 files", kMakeRepository,
     R"(git clone -q "file://$PWD/origin" clone)", nullptr, "rm -rf clone", 1.1},
    {"import-tar", "An image from a tar archive", kMakeArchive,
     "mkdir tree; tar -xf files.tar -C tree", R"("$NODE" image import bench files.tar)",
     "rm -rf tree; sync -f .", 1.5, true},
    {"import-synced", "The same, beside tar and sync", kMakeArchive,
     "mkdir tree; tar -xf files.tar -C tree; sync -f .", R"("$NODE" image import bench files.tar)",
     "rm -rf tree; sync -f .", 1.5, true},
    {"import-gzip", "An image from a tar.gz", kMakeArchive,
     "mkdir tree; tar -xf files.tar.gz -C tree", R"("$NODE" image import bench files.tar.gz)",
     "rm -rf tree; sync -f .", 1.5, true},
    {"proxy-http", "A download through the proxy", "true",
     "curl -sSf --noproxy '' -o /dev/null $URL", nullptr, "", 2},
    {"proxy-tunnel", "The same with CONNECT, as for HTTPS", "true",
     "curl -sSf --noproxy '' --proxytunnel -o /dev/null $URL", nullptr, "", 2},
};

// A named sandbox, and a directory of the host that belongs to an unprivileged user.
class Environments {
 public:
  Environments(Rig& rig, uint64_t stream_bytes)
      : rig_(rig),
        directory_(rig.directory() / "outside"),
        bytes_(std::to_string(stream_bytes)),
        server_(stream_bytes),
        address_("127.0.0.1:" + std::to_string(server_.port())),
        sandbox_(cli::CreateSandbox(rig.node(), "work", {})) {
    auto network = sandbox_.changeNetworkRequest();
    network.initAllow(1).set(0, address_);
    rig.Wait(network.send());
    fs::permissions(rig.directory(), fs::perms::others_exec, fs::perm_options::add);
    fs::create_directory(directory_);
    if (chown(directory_.c_str(), kNobody, kNobody) < 0) FailWithErrno("change an owner");
  }

  void Remove() {
    fs::remove_all(directory_);
    rig_.Wait(sandbox_.removeRequest().send());
  }

  std::vector<std::string> Outside(const std::string& script) const {
    const std::string id = std::to_string(kNobody);
    return {cli::FindProgram("setpriv"),
            "--reuid",
            id,
            "--regid",
            id,
            "--clear-groups",
            "/bin/sh",
            "-ec",
            "cd \"$HOME\"; " + Sized(script)};
  }
  std::vector<std::string> Inside(const std::string& script) const {
    return rig_.CliArgv({"exec", "-s", "work", "--", "/bin/sh", "-ec", Sized(script)});
  }
  static std::vector<std::string> AsOperator(const std::string& script) {
    return {"/bin/bash", "-eo", "pipefail", "-c", "cd \"$HOME\"; " + script};
  }

  // Returns the milliseconds that it took.
  double Run(std::vector<std::string> argv) {
    std::vector<std::string> env = rig_.CliEnvironment();
    env.insert(env.end(), {"HOME=" + directory_.string(),
                           "NODE=" + cli::OwnExecutable().replace_filename("splox-node").string(),
                           "LANG=C.UTF-8"});
    const cli::Program program(std::move(argv), std::move(env));
    rig_.Flush();
    const Stopwatch watch;
    program.Run(kTimeoutMs, &peak_bytes_);
    return watch.Milliseconds();
  }

  // The peak memory of the largest process of the last Run.
  int64_t peak_bytes() const { return peak_bytes_; }

  void RunInBoth(const std::string& script) {
    Run(Outside(script));
    Run(Inside(script));
  }

 private:
  std::string Sized(const std::string& script) const {
    return "BYTES=" + bytes_ + " URL=http://" + address_ + "; " + script;
  }

  Rig& rig_;
  fs::path directory_;
  std::string bytes_;
  DownloadServer server_;
  std::string address_;
  rpc::Sandbox::Client sandbox_;
  int64_t peak_bytes_ = 0;
};

void Sample(Rig& rig, Environments& environments, uint32_t rounds, Workload& workload) {
  const WorkloadRow& row = *workload.row;
  const auto status = rig.Wait(rig.node().statusRequest().send());
  const fs::path supervisor = "/proc/" + std::to_string(status.getStatus().getPid());
  environments.RunInBoth(row.prepare + std::string("; sync -f ."));
  std::ofstream(supervisor / "clear_refs") << "5";  // Resets its peak.
  for (uint32_t round = 0; round < rounds; ++round) {
    workload.outside_ms.push_back(environments.Run(environments.Outside(row.outside)));
    environments.RunInBoth(row.clean);
    workload.inside_ms.push_back(environments.Run(row.inside ? Environments::AsOperator(row.inside)
                                                             : environments.Inside(row.outside)));
    workload.cli_peak_bytes = std::max(workload.cli_peak_bytes, environments.peak_bytes());
    if (row.imports) environments.Run(Environments::AsOperator(R"("$NODE" image rm bench)"));
    environments.RunInBoth(row.clean);
  }
  workload.supervisor_peak_bytes = PeakBytes(supervisor);
}

}  // namespace

std::span<const WorkloadRow> WorkloadRows() { return kRows; }

int64_t PeakBytes(const fs::path& process) {
  std::ifstream status(process / "status");
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

Workload MeasureWorkload(Rig& rig, const WorkloadRow& row, uint32_t rounds, uint64_t stream_bytes) {
  Workload workload{&row};
  Environments environments(rig, stream_bytes);
  try {
    Sample(rig, environments, rounds, workload);
  } catch (const std::exception&) {
    workload = {.row = &row, .error = cli::DescribeCurrentException()};
  }
  environments.Remove();
  return workload;
}

}  // namespace splox::bench

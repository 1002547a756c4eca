#include "cli/doctor/sandbox_checks.h"

#include <chrono>
#include <csignal>
#include <memory>
#include <random>

#include "cli/doctor/host_checks.h"
#include "cli/sandboxes/choice.h"
#include "jail/protocol/ripgrep.h"
#include "jail/protocol/shortfall_names.h"

namespace splox::cli::doctor {
namespace {

constexpr int kAnswerSeconds = 120;
constexpr double kScriptSeconds = 60;
constexpr size_t kMostScriptOutput = 4096;
constexpr uint64_t kSmallBytes = 32 << 20;
constexpr double kSmallCpus = 0.1;
constexpr char kSeeTheLog[] = "Fix any other problem first. The node's log may say more.";

class ScriptOutput final : public rpc::ByteSink::Server {
 public:
  explicit ScriptOutput(std::shared_ptr<std::string> text) : text_(std::move(text)) {}

 private:
  kj::Promise<void> write(WriteContext context) override {
    *text_ += AsView(context.getParams().getBytes()).substr(0, kMostScriptOutput - text_->size());
    return kj::READY_NOW;
  }

  std::shared_ptr<std::string> text_;
};

// Defers Ctrl-C, so that an interruption leaves no named sandbox behind.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

Finding Verdict(
    bool holds, const char* if_so, const std::string& if_not,
    const char* fix = "Do not rely on it here. Use a stock kernel of the distribution.") {
  if (holds) return {"", Finding::kOk, if_so};
  return {"", Finding::kProblem, if_not, fix};
}

}  // namespace

template <typename T>
T SandboxChecks::Await(kj::Promise<T>&& answer) {
  // The timer's own "now" is the last time that the event loop slept.
  const kj::TimePoint end = kj::systemPreciseMonotonicClock().now() + kAnswerSeconds * kj::SECONDS;
  auto too_late = connection_.timer().atTime(end).then([]() -> T {
    throw kj::Exception(kj::Exception::Type::FAILED, __FILE__, __LINE__,
                        kj::str("the node gave no answer in ", kAnswerSeconds, " s"));
  });
  return connection_.Wait(answer.exclusiveJoin(std::move(too_late)));
}

Findings SandboxChecks::Run() {
  if (!Try("node", &SandboxChecks::CheckNode)) return findings_;
  Try("disks", &SandboxChecks::CheckStoredDisks);
  cannot_build_ = !Try("sandbox", &SandboxChecks::CheckSandbox);
  if (cannot_build_) return findings_;
  if (!sees_host_) Try("programs", &SandboxChecks::CheckPrograms);
  Try("filter", &SandboxChecks::CheckFilter);
  Try("open-file limit", &SandboxChecks::CheckOpenFiles);
  plain_ = nullptr;  // The node may have room for only one sandbox.
  Try("process limit", &SandboxChecks::CheckProcesses);
  if (!lacking_.contains(jail::kLacksMemoryLimit)) {
    Try(jail::kLacksMemoryLimit, &SandboxChecks::CheckMemory);
  }
  if (!lacking_.contains(jail::kLacksCpuLimit)) Try(jail::kLacksCpuLimit, &SandboxChecks::CheckCpu);
  Try("named sandbox", &SandboxChecks::CheckDisk);
  Try("host image", &SandboxChecks::CheckHostImage);
  return findings_;
}

bool SandboxChecks::Try(const char* name, Check check) {
  Finding finding;
  try {
    finding = (this->*check)();
    finding.check = name;
  } catch (...) {
    finding = ProblemFromFailure(name, kSeeTheLog);
  }
  findings_.push_back(finding);
  Append(findings_, std::exchange(more_, {}));
  return finding.level != Finding::kProblem;
}

Finding SandboxChecks::CheckNode() {
  const auto response = Await(connection_.node().statusRequest().send());
  const rpc::NodeStatus::Reader status = response.getStatus();
  for (const auto shortfall : status.getShortfalls()) {
    lacking_.insert(shortfall.getLacks());
    more_.push_back({shortfall.getLacks(), Finding::kWarning,
                     std::string("missing: ") + shortfall.getCause().cStr(), shortfall.getFix()});
  }
  if (const uint64_t bytes = status.getCapacity().getFreeBytes(); !sees_host_ && bytes > 0) {
    more_.push_back(FreeSpaceFinding(bytes, "the node's store"));
  }
  return {"", Finding::kOk,
          kj::str(status.getName(), ", version ", status.getVersion(), ", on cgroup v",
                  static_cast<int>(status.getCgroupVersion()))
              .cStr()};
}

Finding SandboxChecks::CheckStoredDisks() {
  const auto response = Await(connection_.node().listSandboxesRequest().send());
  std::string damaged, waiting;
  for (const auto info : response.getSandboxes()) {
    if (info.getDiskErrors()) damaged.append(damaged.empty() ? "" : ", ").append(info.getName());
    if (info.getWaitsForSpace()) waiting.append(waiting.empty() ? "" : ", ").append(info.getName());
  }
  if (!waiting.empty()) {
    more_.push_back(
        {"store", Finding::kProblem, "these sandboxes wait for room: " + waiting,
         "Remove sandboxes, checkpoints or artifacts. The others then go on by themselves."});
  }
  return Verdict(damaged.empty(), "none has had errors",
                 "those of these sandboxes have had errors: " + damaged,
                 "Stop and start each, which repairs its disk. `dmesg` shows the cause.");
}

Finding SandboxChecks::CheckSandbox() {
  plain_ = Create("", [](auto) {});
  const Ran ran = RunScript(plain_, "echo works > ~/probe && cat ~/probe");
  return Verdict(ran.output == "works\n", "one was built, and ran a command",
                 "one was built, but a command in it gave: " + ran.output, kSeeTheLog);
}

Finding SandboxChecks::CheckPrograms() {
  for (const NeededProgram& program : kAgentPrograms) {
    const std::string search =
        std::string("PATH=$PATH:") + jail::kRipgrepDirectory + " command -v " + program.name;
    more_.push_back(ProgramFinding(program, RunScript(plain_, search).code == 0));
  }
  return {"", Finding::kOk, "looked for from inside"};
}

Finding SandboxChecks::CheckHostImage() {
  const auto response = Await(connection_.node().listSandboxesRequest().send());
  std::string names;
  for (const auto info : response.getSandboxes()) {
    if (info.getHostChanged()) names.append(names.empty() ? "" : ", ").append(info.getName());
  }
  if (names.empty()) return {"", Finding::kOk, "no sandbox has had packages changed under it"};
  return {"", Finding::kWarning, "the host's packages have changed under: " + names,
          "Run `splox-node sandbox stop` and `start` for each. A sandbox on a built image is not "
          "affected: `splox-node image build coding`."};
}

// Without the filter, a further user namespace would be refused with another error.
Finding SandboxChecks::CheckFilter() {
  const Ran ran = RunScript(plain_, R"(
      for line in 'Seccomp:.2' 'NoNewPrivs:.1' 'CapEff:.0*'; do
        grep -qx "$line" /proc/self/status || echo "no $line"
      done
      if command -v unshare >/dev/null; then
        LC_ALL=C unshare --user true 2>&1 | grep -q 'not permitted' || echo unshare passed it
      fi)");
  return Verdict(ran.code == 0 && ran.output.empty(),
                 "seccomp refuses a new namespace, and commands have no capabilities",
                 "it does not hold: " + ran.output);
}

Finding SandboxChecks::CheckOpenFiles() {
  const Ran ran = RunScript(plain_, "most=$(ulimit -Hn) && ! ulimit -Hn $((most + 1)) 2>/dev/null");
  return Verdict(ran.code == 0, "a command could not raise its hard limit",
                 "a command could raise its hard limit");
}

Finding SandboxChecks::CheckProcesses() {
  const Ran ran = RunScript(Create("", [](auto spec) { spec.setPids(16); }),
                            "for n in $(seq 32); do sleep 50 & done");
  return Verdict(ran.message.find("process limit") != std::string::npos,
                 "16 held against 32 processes", "32 processes did not meet a limit of 16");
}

Finding SandboxChecks::CheckMemory() {
  const Ran ran = RunScript(Create("", [](auto spec) { spec.setMemoryBytes(kSmallBytes); }),
                            "dd if=/dev/zero of=/dev/null bs=128M count=1 iflag=fullblock");
  return Verdict(ran.kind == rpc::Exit::Kind::OOM, "32 MiB held against 128",
                 "a command that takes 128 MiB was not killed under a limit of 32",
                 "If the host has swap, boot with swapaccount=1.");
}

Finding SandboxChecks::CheckCpu() {
  const auto began = std::chrono::steady_clock::now();
  auto sandbox = Create("", [](auto spec) { spec.setCpus(kSmallCpus); });
  RunScript(sandbox, "timeout 0.5 sh -c 'while :; do :; done'");
  const auto response = Await(sandbox.inspectRequest().send());
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - began;
  const double used = static_cast<double>(response.getInfo().getUsage().getCpuMicroseconds()) / 1e6;
  return Verdict(used < 2 * kSmallCpus * passed.count() + 0.1, "0.1 held against a busy loop",
                 "a busy loop took more than its limit of 0.1");
}

Finding SandboxChecks::CheckDisk() {
  const bool has_quota = !lacking_.contains(jail::kLacksDiskQuota);
  const HeldSignals held;
  auto sandbox = Create("doctor-" + std::to_string(std::random_device()()),
                        [&](auto spec) { spec.setDiskBytes(has_quota ? kSmallBytes : 0); });
  KJ_DEFER(kj::runCatchingExceptions([&] { Await(sandbox.removeRequest().send()); }));
  const Ran ran = RunScript(sandbox, "echo kept > ~/probe && sync ~/probe");
  if (ran.code != 0)
    return Verdict(false, "", "cannot write to its disk: " + ran.output, kSeeTheLog);
  if (!has_quota) return {"", Finding::kOk, "one was built in a directory"};
  return Verdict(RunScript(sandbox, "head -c 48M /dev/zero > ~/probe").code != 0,
                 "one was built, and its disk of 32 MiB held against 48",
                 "48 MiB fitted on a disk of 32");
}

rpc::Sandbox::Client SandboxChecks::Create(
    const std::string& name, const std::function<void(rpc::SandboxSpec::Builder)>& describe) {
  capnp::MallocMessageBuilder message;
  auto spec = message.initRoot<rpc::SandboxSpec>();
  describe(spec);
  return CreateSandbox(connection_.node(), name, spec, /*unpooled=*/true);
}

SandboxChecks::Ran SandboxChecks::RunScript(rpc::Sandbox::Client sandbox, std::string_view script) {
  auto request = sandbox.execRequest();
  auto command = request.initCommand();
  command.setTimeoutSeconds(kScriptSeconds);
  auto argv = command.initArgv(3);
  argv.set(0, AsData("sh"));
  argv.set(1, AsData("-c"));
  argv.set(2, AsData(script));
  const auto output = std::make_shared<std::string>();
  request.setStdout(kj::heap<ScriptOutput>(output));
  request.setStderr(kj::heap<ScriptOutput>(output));
  auto process = request.send().getProcess();
  const auto response = Await(process.waitRequest().send());
  const rpc::Exit::Reader exit = response.getExit();
  if (exit.getKind() == rpc::Exit::Kind::NOT_STARTED) throw std::runtime_error(exit.getMessage());
  return {exit.getKind(), exit.getCode(), *output, exit.getMessage()};
}

}  // namespace splox::cli::doctor

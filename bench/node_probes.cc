#include "bench/node_probes.h"

#include <sstream>

#include "bench/peer_probes.h"
#include "bench/rig.h"
#include "bench/stopwatch.h"
#include "cli/sandboxes/choice.h"

namespace splox::bench {
namespace {

constexpr int kHarnessFiles = 50;
constexpr char kToolFile[] = R"(def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b
)";
constexpr char kHookFile[] = R"(def before(t, call):
    return t.USE_DEFAULT
)";

struct ToolCall {
  const char* tool;
  const char* arguments;
  const char* expected;  // Part of the result of a call that worked.
};

constexpr ToolCall kComputeExec{"compute_exec", R"({"command":"true"})", R"("exit_code":0)"};
constexpr ToolCall kComputeShell{"compute_shell", R"({"command":"true"})", R"("exit_code":0)"};
constexpr ToolCall kOwnTool{"file0__add", R"({"a":40,"b":2})", "42"};
constexpr ToolCall kReadFile{"compute_read_file", R"({"path":"/mnt/text"})", R"("total_lines":64)"};
constexpr ToolCall kGrep{"compute_grep", R"({"pattern":"needle","path":"/mnt"})", "/49/999.py"};

class Collector final : public rpc::ByteSink::Server {
 public:
  explicit Collector(std::shared_ptr<std::string> bytes) : bytes_(std::move(bytes)) {}

 private:
  kj::Promise<void> write(WriteContext context) override {
    *bytes_ += AsView(context.getParams().getBytes());
    return kj::READY_NOW;
  }

  std::shared_ptr<std::string> bytes_;
};

// Returns the output of a program that succeeded.
std::string Exec(Rig& rig, rpc::Sandbox::Client& sandbox,
                 std::initializer_list<std::string_view> words) {
  auto request = sandbox.execRequest();
  auto argv = request.initCommand().initArgv(words.size());
  for (size_t i = 0; i < words.size(); ++i) argv.set(i, AsData(words.begin()[i]));
  const auto output = std::make_shared<std::string>();
  request.setStdout(kj::heap<Collector>(output));
  request.setStderr(kj::heap<Collector>(output));
  auto process = request.send().getProcess();
  const auto response = rig.Wait(process.waitRequest().send());
  if (const rpc::Exit::Reader exit = response.getExit(); exit.getCode() != 0) {
    throw std::runtime_error(std::string(*words.begin()) + " exited with status " +
                             std::to_string(exit.getCode()) + ": " + exit.getMessage().cStr() +
                             *output);
  }
  return *output;
}

void Call(Rig& rig, rpc::Run::Client& run, const ToolCall& call) {
  auto request = run.callRequest();
  request.setTool(call.tool);
  request.setArguments(call.arguments);
  const auto response = rig.Wait(request.send());
  const rpc::ToolResult::Reader result = response.getResult();
  const std::string_view text =
      AsView(result.isValue() ? result.getValue() : result.getError().getMessage());
  if (!result.isValue() || text.find(call.expected) == std::string_view::npos) {
    throw std::runtime_error(std::string(call.tool) + " gave: " + std::string(text));
  }
}

// The harness is written only once, because a sandbox that uses it would take a rewrite for an
// edit.
std::string Harness(Rig& rig, bool hooked) {
  const std::filesystem::path name = hooked ? "hooked-harness" : "harness";
  if (!std::filesystem::exists(rig.directory() / name)) {
    for (int i = 0; i < kHarnessFiles; ++i) {
      rig.WriteFile(name / "tools" / ("file" + std::to_string(i) + ".py"), kToolFile);
    }
    if (hooked) rig.WriteFile(name / "hooks/tools.py", kHookFile);
  }
  return rig.directory() / name;
}

// Returns a sandbox with its standing run, through which it has answered `call`.
IdleSandbox Serving(Rig& rig, const std::string& name, const std::string& harness,
                    const ToolCall& call) {
  capnp::MallocMessageBuilder message;
  auto spec = message.initRoot<rpc::SandboxSpec>();
  if (!harness.empty()) spec.initHarness().setSource(harness);
  IdleSandbox idle{cli::CreateSandbox(rig.node(), name, spec)};
  idle.run = idle.sandbox.standingRunRequest().send().getRun();
  Call(rig, idle.run, call);
  return idle;
}

Probe Calling(Rig& rig, IdleSandbox sandbox, const ToolCall& call) {
  return [&rig, call, live = std::move(sandbox)]() mutable {
    const Stopwatch watch;
    Call(rig, live.run, call);
    return watch.Milliseconds();
  };
}

Probe LiveCall(Rig& rig, const std::string& name, const std::string& harness,
               const ToolCall& call) {
  return Calling(rig, Serving(rig, name, harness, call), call);
}

// In a sandbox that has `directory` at /mnt.
Probe CallOnFiles(Rig& rig, const std::string& name, const std::string& directory,
                  const ToolCall& call) {
  capnp::MallocMessageBuilder message;
  auto spec = message.initRoot<rpc::SandboxSpec>();
  auto mount = spec.initMounts(1)[0];
  mount.setSource(directory);
  mount.setTarget("/mnt");
  IdleSandbox idle{cli::CreateSandbox(rig.node(), name, spec)};
  idle.run = idle.sandbox.standingRunRequest().send().getRun();
  return Calling(rig, std::move(idle), call);
}

IdleSandbox RanTrue(Rig& rig, const std::string& name, bool unpooled = false) {
  IdleSandbox idle{cli::CreateSandbox(rig.node(), name, {}, unpooled)};
  Exec(rig, idle.sandbox, {"/bin/true"});
  return idle;
}

Probe FreshSandbox(Rig& rig, bool unpooled) {
  return [&rig, unpooled] {
    const Stopwatch watch;
    const IdleSandbox until_timed = RanTrue(rig, "", unpooled);
    return watch.Milliseconds();
  };
}

// The image is what `script` makes of the `host` image.
Probe ColdOnImage(Rig& rig, const std::string& name, const char* script) {
  auto builder = cli::CreateSandbox(rig.node(), name, {});
  Exec(rig, builder, {"/bin/sh", "-ec", script});
  auto commit = builder.commitRequest();
  commit.setImage(name);
  rig.Wait(commit.send().getJob().keepRequest().send());
  rig.Wait(builder.removeRequest().send());
  return [&rig, name] {
    capnp::MallocMessageBuilder message;
    message.initRoot<rpc::SandboxSpec>().setImage(name);
    const Stopwatch watch;
    auto sandbox = cli::CreateSandbox(rig.node(), "", message.getRoot<rpc::SandboxSpec>(), true);
    Exec(rig, sandbox, {"/bin/true"});
    return watch.Milliseconds();
  };
}

}  // namespace

Probe ColdOnSmallImage(Rig& rig) { return ColdOnImage(rig, "small", "touch file"); }

Probe ColdOnLargeImage(Rig& rig) {
  return ColdOnImage(rig, "large", "yes | head -c 500M | split -a4 -b 10K");
}

Probe PooledSandbox(Rig& rig) { return FreshSandbox(rig, false); }

Probe SpareSandbox(Rig& rig) {
  return [&rig, harness = Harness(rig, false)] {
    const Stopwatch watch;
    IdleSandbox made = Serving(rig, "spare", harness, kOwnTool);
    const double milliseconds = watch.Milliseconds();
    rig.Wait(made.sandbox.removeRequest().send());
    return milliseconds;
  };
}

void AwaitPooledSandbox(Rig& rig) { rig.AwaitReady(&Rig::Load::pooled); }

// The node keeps spare sandboxes for a spec that it has been asked for twice.
void AwaitSpareSandbox(Rig& rig) {
  for (int asked = 0; asked < 2 && rig.AskLoad().spares == 0; ++asked) SpareSandbox(rig)();
  rig.AwaitReady(&Rig::Load::spares);
}

Probe ColdSandbox(Rig& rig) { return FreshSandbox(rig, true); }

Probe ComputeExec(Rig& rig) { return ComputeExecIn(rig, "compute"); }

Probe ComputeExecIn(Rig& rig, const std::string& name) {
  return LiveCall(rig, name, "", kComputeExec);
}

Probe ComputeShell(Rig& rig) { return LiveCall(rig, "shell", "", kComputeShell); }

Probe OwnTool(Rig& rig) { return LiveCall(rig, "tool", Harness(rig, false), kOwnTool); }

Probe OwnToolWithHook(Rig& rig) { return LiveCall(rig, "hooked", Harness(rig, true), kOwnTool); }

Probe ReadSmallFile(Rig& rig) {
  std::string text;
  while (text.size() < 4096) text += std::string(63, 'x') + '\n';
  return CallOnFiles(rig, "read", rig.WriteFile("read/text", text).parent_path(), kReadFile);
}

Probe Grep(Rig& rig) { return CallOnFiles(rig, "grep", SourceTree(rig), kGrep); }

Probe CliFresh(Rig& rig) {
  return WholeProcess(rig.CliArgv({"exec", "--", "/bin/true"}), rig.CliEnvironment());
}

Probe CliLive(Rig& rig) {
  RanTrue(rig, "live");
  return WholeProcess(rig.CliArgv({"exec", "-s", "live", "--", "/bin/true"}), rig.CliEnvironment());
}

double TimeExec(Rig& rig, rpc::Node::Client& node, const std::string& sandbox) {
  const Stopwatch watch;
  auto found = cli::GetSandbox(node, sandbox);
  Exec(rig, found, {"/bin/true"});
  return watch.Milliseconds();
}

IdleSandbox IdleEphemeral(Rig& rig, const std::string&) { return RanTrue(rig, ""); }

IdleSandbox IdleNamed(Rig& rig, const std::string& name) { return RanTrue(rig, name); }

IdleSandbox IdleWithToolHost(Rig& rig, const std::string&) {
  return Serving(rig, "", Harness(rig, false), kOwnTool);
}

std::vector<std::string> SandboxEnvironment(Rig& rig) {
  auto sandbox = cli::CreateSandbox(rig.node(), "", {});
  std::istringstream listing(Exec(rig, sandbox, {"env", "-0"}));
  std::vector<std::string> variables;
  for (std::string each; std::getline(listing, each, '\0');) variables.push_back(each);
  return variables;
}

}  // namespace splox::bench

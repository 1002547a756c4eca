#include "supervisor/tools/requests/evals.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/clock.h"
#include "base/names.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/sandboxes/commands/worker_call.h"
#include "supervisor/sandboxes/eval_fork.h"
#include "supervisor/store/tenant_names.h"
#include "supervisor/tenants/capacity.h"

namespace splox {
namespace {

constexpr char kSourceIdLabel[] = "splox/eval-of-id";
// The records of all trials of one case have to fit into one frame.
constexpr size_t kMostRecordedBytes = 24 << 20;
constexpr double kSlotPollSeconds = 0.1;

// The names of an eval's chats say whose eval it was, also once its fork is gone.
std::string ChatPrefix(const std::string& source_id) { return "eval_" + source_id + "_"; }

// A trial must not change the host's files, so it gets a private copy of each writable mount.
void DetachFromHost(Spec& spec) {
  const auto detach = [](MountSpec& mount) {
    mount.private_copy = std::exchange(mount.writable, false);
  };
  if (spec.harness) detach(*spec.harness);
  std::ranges::for_each(spec.mounts, detach);
  std::ranges::for_each(spec.volumes, detach);
}

// The fork is removed when the last copy of the pointer is dropped, or else by the next supervisor.
kj::Promise<SandboxPtr> ForkForAWhile(const Evals::Parts& parts, Sandbox& source, Spec spec) {
  const std::string name = WithTenant("eval-" + RandomId(6), source.tenant());
  auto made = parts.sandboxes.CreateNamed(name, std::move(spec),
                                          parts.checkpoints.ForkOf(source.shared_from_this(), ""));
  return parts.loop.RunToEnd(made.then([&parts](SandboxPtr fork) {
    SandboxPtr lease(fork.get(),
                     [&parts, fork](Sandbox*) { parts.loop.Detach(parts.sandboxes.Remove(fork)); });
    parts.store.AbandonSandbox(fork->id());
    return lease;
  }));
}

// An ephemeral sandbox has no disk to copy, so it gets a twin with the same harness.
Task<SandboxPtr> MakeTwin(const Evals::Parts& parts, Sandbox& source, Spec spec) {
  spec.own_harness = !spec.harness;
  spec.harness_git = {};
  // A pre-built sandbox has no private copies of its mounts.
  const Sandboxes::EphemeralOptions options{.tenant = source.tenant(),
                                            .unpooled = spec.harness || !spec.mounts.empty()};
  const SandboxPtr twin = co_await parts.sandboxes.CreateEphemeral(spec, options);
  if (spec.harness) co_return twin;
  const std::string_view folder = "~/harness";
  const std::string place =
      Dump({{"path", std::vector<uint8_t>(folder.begin(), folder.end())}, {"name", Json::array()}});
  const WorkerCall from{source, "copy_out", place}, to{*twin, "copy_in", place};
  co_await PipeWorkers(from, to);
  co_return twin;
}

// Whether the capacity would refuse one more fork or its run, while other forks of `source` hold
// room that they will give back.
bool MustWaitForRoom(const Evals::Parts& parts, const Sandbox& source) {
  bool has_forks = false;
  uint32_t runs_to_come = 0;
  for (const SandboxPtr& other : parts.sandboxes.List()) {
    const auto label = other->spec().labels.find(kSourceIdLabel);
    if (label == other->spec().labels.end() || label->second != source.id()) continue;
    has_forks = true;
    runs_to_come += !parts.runs.HasAgentRunIn(*other);
  }
  if (!has_forks) return false;
  try {
    parts.sandboxes.Admit(source.tenant(), source.spec(), source.identity().ephemeral);
    for (const std::string& owner : {source.tenant(), std::string()}) {
      RequireRoom(parts.tenants.GrantsOf(owner),
                  {.runs = parts.runs.agent_runs(owner) + runs_to_come}, {.runs = 1});
    }
    return false;
  } catch (const kj::Exception&) {
    return true;
  }
}

// Sends `request` to the tool host of the sandbox's standing run, and returns the reply's value.
Task<std::string> AskHost(const Evals::Parts& parts, Sandbox& sandbox, std::string request,
                          double seconds) {
  const std::shared_ptr<Run> run = parts.runs.Standing(sandbox, "");
  auto replied =
      run->Tie<ToolResult>([&] { return run->tool_host()->Ask(std::move(request), seconds); });
  ToolResult reply = co_await replied;
  if (reply.kind == error_kind::kTimeout) {
    Fail(kj::str("it did not end within ", seconds, " s.").cStr());
  }
  if (!reply.ok()) Fail(run->secrets().Redact(reply.text));
  // A plan is redacted too, so that an assertion about a secret matches the redacted events.
  co_return run->secrets().RedactJson(std::move(reply.text), JsonPlace::kRecord);
}

Task<std::string> AskFork(const Evals::Parts& parts, Sandbox& source, std::string caller,
                          std::string request, double seconds) {
  Spec spec = source.spec();
  if (!spec.labels.emplace(kEvalLabel, WithoutTenant(source.name())).second) {
    Fail("an eval cannot run evals.");
  }
  spec.labels[kSourceIdLabel] = source.id();
  if (!caller.empty()) spec.labels[kEvalCallerLabel] = caller;
  spec.memory_scope.clear();
  spec.idle_seconds = 0;
  DetachFromHost(spec);
  while (MustWaitForRoom(parts, source)) co_await parts.loop.After(kSlotPollSeconds);
  auto made = source.identity().ephemeral ? MakeTwin(parts, source, spec).Promise()
                                          : ForkForAWhile(parts, source, spec);
  const SandboxPtr fork = co_await made;
  AuditEntry("sandbox", "fork", &source).Add("fork", fork->name()).WriteTo(parts.audit);
  co_return co_await AskHost(parts, *fork, std::move(request), seconds);
}

// Gives the attempt's trials, or why there are none, as JSON of at most `room` bytes.
Task<std::string> MakeAttempt(const Evals::Parts& parts, Sandbox& source, std::string caller,
                              std::string request, double seconds, size_t room) {
  const int64_t began = NowMilliseconds();
  try {
    std::string trials = co_await AskFork(parts, source, caller, std::move(request), seconds);
    if (trials.size() > room) {
      Fail(
          "the trials of one case may record at most 24 MiB. `splox-node runs list` has its runs.");
    }
    co_return trials;
  } catch (...) {
    co_return Dump({{"error", CurrentFailure()}, {"duration_ms", NowMilliseconds() - began}});
  }
}

void WriteTurn(Store& store, const Request& request, rpc::RunRequest::Builder wire) {
  const Sandbox& fork = request.run->sandbox();
  const auto given = [&](const char* key) { return request.arguments->value(key, ""); };
  std::string chat = given("chat");
  if (chat.empty()) {
    chat = ChatPrefix(fork.spec().labels.at(kSourceIdLabel)) + RandomId(8);
  } else {
    const auto runs = store.Runs({.chat = chat, .tenant = fork.tenant()});
    if (runs.empty() || runs[0].sandbox_id != fork.id()) Fail("that chat is not one of this case.");
  }
  wire.setMessage(AsText(given("message")));
  wire.setProgram(AsText(given("program")));
  wire.setAgent(AsText(given("agent")));
  wire.setChat(AsText(chat));
  wire.setProvider(AsText(given("provider")));
  wire.setModel(AsText(given("model")));
  wire.setNoCheckpoints(true);
}

}  // namespace

Task<std::string> Evals::EvaluateInFork(Sandbox& source, EvalCase asked) {
  if (!source.spec().has_harness()) Fail("this sandbox has no harness.");
  const double host_seconds = parts_.config.tool_timeout;
  std::string request =
      toolhost::EvalPlanRequest{asked.name, asked.timeout_seconds, asked.draft}.Encode();
  const std::string plan = co_await AskHost(parts_, source, std::move(request), host_seconds);
  const std::string_view planned = MemberText(plan, "case");
  const std::vector<double> limits = ParseJson(MemberText(plan, "seconds"));

  std::string attempts;
  for (size_t number = 0; number < limits.size(); ++number) {
    request = toolhost::EvalRequest{planned, number, asked.provider, asked.model}.Encode();
    const size_t room = kMostRecordedBytes - std::min(kMostRecordedBytes, attempts.size());
    const std::string made = co_await MakeAttempt(parts_, source, asked.caller, std::move(request),
                                                  limits[number], room);
    attempts.append(number == 0 ? "" : ",").append(made);
  }
  request = toolhost::EvalScoreRequest{asked.name, planned, "[" + attempts + "]"}.Encode();
  co_return co_await AskHost(parts_, source, std::move(request), host_seconds);
}

Task<std::string> Evals::RunForEval(Request request) {
  Sandbox& fork = request.run->sandbox();
  if (!fork.spec().labels.contains(kSourceIdLabel) || request.run->events() != nullptr) {
    Fail("splox.evals.run is for the cases of `splox-node harness eval`.");
  }
  capnp::MallocMessageBuilder message;
  const auto wire = message.initRoot<rpc::RunRequest>();
  WriteTurn(parts_.store, request, wire);
  const double seconds = request.arguments->value("timeout", -1.0);
  const std::shared_ptr<Run> run = parts_.runs.StartAgent(fork, wire);
  auto ended = parts_.runs.Await(run).Promise().ignoreResult();
  auto limited =
      seconds < 0 ? ended.then([] { return true; }) : parts_.loop.Within(seconds, kj::mv(ended));
  const bool in_time = co_await limited;
  parts_.runs.End(run, {"cancelled"});
  std::string events;
  for (const std::string& event : parts_.store.Events(run->id(), 0, INT64_MAX)) {
    events += (events.empty() ? "" : ",") + event;
  }
  co_return ObjectText({{"events", "[" + events + "]"}, {"timed_out", Dump(!in_time)}});
}

bool IsEvalChatOf(std::string_view chat, const Sandbox& source) {
  return chat.starts_with(ChatPrefix(source.id()));
}

}  // namespace splox

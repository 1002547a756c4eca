#include "supervisor/runs/runs.h"

#include <cmath>

#include "base/clock.h"
#include "base/log.h"
#include "base/names.h"
#include "base/wording.h"
#include "rpc/run_event.h"
#include "rpc/wire.h"
#include "supervisor/runs/attachments.h"
#include "supervisor/runs/code_agents.h"
#include "supervisor/store/ids.h"
#include "supervisor/store/tenant_names.h"
#include "supervisor/store/unsent_traces.h"
#include "supervisor/tenants/capacity.h"

namespace splox {
namespace {

constexpr size_t kLongestMessage = 8 << 20;
constexpr size_t kLongestSchema = 1 << 20;
constexpr size_t kLongestUserId = 256;
constexpr double kLongestTimeLimit = 365 * 24 * 3600;
constexpr size_t kMostStandingRuns = 64;  // In one sandbox.

void Copy(const std::string& request, capnp::MessageBuilder& into) {
  Deserialize<rpc::RunRequest>(request, [&](auto root) { into.setRoot(root); });
}

void CheckTimeLimit(double seconds) {
  if (!(seconds >= 0 && seconds <= kLongestTimeLimit)) {
    Fail("a run's time limit is at most 365 days, and cannot be negative");
  }
}

// Attachments are stored as an event. Disowning them only zeroes their bytes, so the request is
// copied once more.
void CopyWithoutAttachments(rpc::RunRequest::Reader request, capnp::MessageBuilder& into) {
  if (!request.hasAttachments()) return into.setRoot(request);
  capnp::MallocMessageBuilder whole;
  whole.setRoot(request);
  whole.getRoot<rpc::RunRequest>().disownAttachments();
  into.setRoot(whole.getRoot<rpc::RunRequest>().asReader());
}

// A child that is awaited ends with its caller. One that is not gets the time that is left.
void InheritLimits(const Run& caller, bool is_awaited, rpc::RunRequest::Builder request) {
  const double limit = caller.limits.timeout_seconds;
  const double used =
      is_awaited ? 0 : static_cast<double>(NowMilliseconds() - caller.launched_at) / 1000;
  request.setTimeoutSeconds(limit == 0 ? 0
                                       : std::clamp(limit - used, std::min(limit, 0.001), limit));
  request.setMaxIterations(caller.limits.max_iterations);
}

void AnnounceChild(Run& caller, rpc::EventType type, const ChildCall& call, const Run& child) {
  if (caller.events() == nullptr) return;
  caller.events()->Append({rpc::EncodeEvent(
      type, {{"agent", EncodeJsonString(call.agent)},
             {"child", EncodeJsonString(child.id())},
             {"call", call.model_call.empty() ? "null" : EncodeJsonString(call.model_call)},
             {"prompt", EncodeJsonString(Abbreviate(caller.secrets().Redact(call.prompt)))}})});
}

}  // namespace

Runs::Runs(const Parts& parts, Hooks hooks) : parts_(parts), hooks_(std::move(hooks)) {
  for (const RunRecord& run : parts_.store.Runs({.status = "running"})) {
    OpenEvents(run.id, run.chat, run.sandbox_name)->Finish("interrupted", "", rpc::kSupervisorDied);
    if (!parts_.store.checkpoints().Steps(run.id).empty())
      cut_off_.emplace_back(run.sandbox_id, run.id);
  }
}

void Runs::SaveCutOffSteps(
    const std::function<std::shared_ptr<Sandbox>(const std::string&)>& find) {
  for (const auto& [sandbox_id, run] : std::exchange(cut_off_, {})) {
    if (auto sandbox = find(sandbox_id)) parts_.checkpoints.SaveLastStep(*sandbox, run);
  }
}

kj::Promise<void> Runs::SaveStep(std::shared_ptr<Run> run, uint64_t step, bool is_first) {
  auto saved = parts_.checkpoints.SaveStep(run->sandbox(), run->id(), step, is_first);
  return saved.catch_([run = std::move(run), step](kj::Exception&& failure) {
    if (run->ended()) return;
    run->events()->Append(
        {rpc::EncodeEvent(rpc::EventType::kCheckpointFailed,
                          {{"step", std::to_string(step)},
                           {"reason", EncodeJsonString(failure.getDescription().cStr())}})});
  });
}

std::unique_ptr<EventLog> Runs::OpenEvents(const std::string& run, const std::string& chat,
                                           const std::string& sandbox_name) {
  const Secrets& secrets = parts_.tenants.GrantsOf(TenantOf(sandbox_name)).secrets;
  return std::make_unique<EventLog>(parts_.store, parts_.events, secrets, run, chat, sandbox_name);
}

std::shared_ptr<Run> Runs::Standing(Sandbox& sandbox, const std::string& name) {
  const Key key{sandbox.id(), name};
  if (!name.empty()) CheckName("run", name);
  if (const auto found = runs_.find(key); found != runs_.end()) return found->second;
  sandbox.jail();
  const auto is_standing = [](const auto& run) { return run->events() == nullptr; };
  if (!name.empty() &&
      std::cmp_greater_equal(std::ranges::count_if(In(sandbox), is_standing), kMostStandingRuns)) {
    FailForNow("a sandbox has at most 64 standing runs. Cancel one, or use its name again.");
  }
  auto run = std::make_shared<Run>(parts_.config, sandbox.shared_from_this(), NewRunId());
  run->standing_name = name;
  return runs_[key] = run;
}

std::shared_ptr<Run> Runs::ForToken(Sandbox& sandbox, const std::string& token) {
  for (const auto& run : In(sandbox)) {
    if (run->token() == token) return run;
  }
  return Standing(sandbox, "");
}

std::shared_ptr<Run> Runs::StartAgent(Sandbox& sandbox, rpc::RunRequest::Reader request,
                                      const std::string& id) {
  return Start(sandbox, request, {}, id.empty() ? NewRunId() : id);
}

std::shared_ptr<Run> Runs::StartAgentOnceFlushed(Sandbox& sandbox,
                                                 rpc::RunRequest::Reader request) {
  return Start(sandbox, request, {}, NewRunId(), /*once_flushed=*/true);
}

std::shared_ptr<Run> Runs::Start(Sandbox& sandbox, rpc::RunRequest::Reader request, Lineage lineage,
                                 const std::string& id, bool once_flushed) {
  if (request.getMessage().size() > kLongestMessage) Fail("a message is at most 8 MiB");
  if (request.getUserId().size() > kLongestUserId) Fail("a user's id is at most 256 bytes");
  if (request.getOutputSchema().size() > kLongestSchema) Fail("a schema is at most 1 MiB");
  if (!std::isfinite(request.getBudget()) || request.getBudget() < 0) {
    Fail("a budget is an amount of US dollars, or zero for no limit");
  }
  CheckTimeLimit(request.getTimeoutSeconds());
  const std::string attachments = EncodeAttachments(request.getAttachments(), sandbox);
  const std::string chat = request.getChat().size() > 0 ? FromWire(request.getChat()) : NewChatId();
  CheckName("chat", chat);
  const std::string above = lineage.parent ? lineage.parent->id() : lineage.spawner;
  auto run = Prepare(sandbox, id, chat, std::move(lineage));
  capnp::MallocMessageBuilder stored;
  CopyWithoutAttachments(request, stored);
  auto redacted = stored.getRoot<rpc::RunRequest>();
  redacted.setMessage(AsText(run->secrets().Redact(FromWire(request.getMessage()))));
  parts_.store.AddRun({run->id(), chat, sandbox.id(), sandbox.name(), Serialize(stored), above,
                       parts_.store.LastRunOf(chat, sandbox.tenant()), sandbox.memory_scope()});
  Launch(run, redacted, attachments, once_flushed);
  return run;
}

std::shared_ptr<Run> Runs::StartChild(const std::shared_ptr<Run>& caller, const ChildCall& call,
                                      bool is_awaited) {
  Lineage lineage{.from_code = call.from_code};
  capnp::MallocMessageBuilder message;
  if (caller->events() != nullptr) {
    lineage.depth = caller->depth + 1;
    if (lineage.depth > parts_.config.agent_depth) {
      Fail("sub-agents nest at most " + std::to_string(parts_.config.agent_depth) +
           " deep on this node. Do this work yourself.");
    }
    if (is_awaited) lineage.parent = caller;
    if (!is_awaited) lineage.spawner = caller->id();
    // The child keeps the provider and model that the operator chose for the whole run, if any.
    Copy(Record(caller->id()).request, message);
  }
  auto request = message.getRoot<rpc::RunRequest>();
  if (caller->events() == nullptr) {
    request.setProvider(AsText(call.provider));
    request.setModel(AsText(call.model));
  }
  request.setMessage(AsText(call.prompt));
  request.setProgram(AsText(call.program));
  request.setAgent(AsText(call.agent));
  request.setChat(AsText(call.chat));
  request.setOutputSchema(AsText(call.output_schema));
  request.setOverrides("");
  request.disownAttachments();
  InheritLimits(*caller, is_awaited, request);
  request.setNoCheckpoints(true);  // A rewind could not bring back the code that waits for it.
  std::shared_ptr<Run> child = Start(caller->sandbox(), request, std::move(lineage), NewRunId());
  caller->children += is_awaited;
  try {
    AnnounceChild(*caller,
                  is_awaited ? rpc::EventType::kAgentStarted : rpc::EventType::kAgentSpawned, call,
                  *child);
  } catch (...) {
    End(child, {"cancelled"});  // Without the event, nobody could find the child.
    throw;
  }
  return child;
}

Task<ToolResult> Runs::Delegate(std::shared_ptr<Run> parent, ChildCall call) {
  const RunOutcome outcome = co_await Await(StartChild(parent, call, true));
  co_return ResultOfChild(outcome, call.agent);
}

Task<RunOutcome> Runs::Await(std::shared_ptr<Run> run) {
  KJ_DEFER(End(run, {"cancelled"}));
  auto ended = WhenEnded(*run);
  co_return co_await ended;
}

kj::Promise<RunOutcome> Runs::WhenEnded(const Run& run) {
  auto& waiting = awaited_[&run];
  waiting.remove_if([](auto& each) { return !each->isWaiting(); });
  auto ended = kj::newPromiseAndFulfiller<RunOutcome>();
  waiting.push_back(kj::mv(ended.fulfiller));
  return kj::mv(ended.promise);
}

bool Runs::HasAgentRunIn(const Sandbox& sandbox) const {
  return std::ranges::any_of(In(sandbox), [](auto& run) { return run->events() != nullptr; });
}

std::shared_ptr<Run> Runs::Resume(Sandbox& sandbox, const RunRecord& record, RunLimits limits) {
  RequireResumable(record, sandbox.name(), parts_.store.LastRunOf(record.chat, sandbox.tenant()),
                   limits.max_iterations > 0);
  CheckTimeLimit(limits.timeout_seconds);
  capnp::MallocMessageBuilder message;
  Copy(record.request, message);
  auto request = message.getRoot<rpc::RunRequest>();
  if (FromWire(request.getProgram()) == kCodeProgram) {
    Fail(record.id + " was started by code, which no longer waits for it. Run that code again.");
  }
  if (!record.agent.empty()) {  // The defaults may mean another agent by now.
    request.setProgram(AsText(record.program));
    request.setAgent(AsText(record.agent));
  }
  if (limits.timeout_seconds > 0) request.setTimeoutSeconds(limits.timeout_seconds);
  if (limits.max_iterations > 0) request.setMaxIterations(limits.max_iterations);
  // Only a fleet's record has attachments. Its run may have been cancelled before a node took it.
  const bool lacks_attachments =
      request.hasAttachments() &&
      parts_.store.LastEvent(record.id, rpc::NameOf(rpc::EventType::kRunAttachments)).empty();
  const std::string attachments =
      lacks_attachments ? EncodeAttachments(request.getAttachments(), sandbox) : "";
  auto run = Prepare(sandbox, record.id, record.chat, {});
  parts_.store.ReopenRun(record.id);
  hooks_.on_resume(*run);
  Launch(run, request, attachments);
  return run;
}

std::shared_ptr<Run> Runs::Prepare(Sandbox& sandbox, const std::string& id, const std::string& chat,
                                   Lineage lineage) {
  sandbox.jail();
  if (!sandbox.spec().has_harness()) {
    Fail(
        "a run needs a harness, and this sandbox has none. Give it one with --harness DIR or "
        "--harness-git URL; "
        "`splox-node harness init DIR` writes a starter.");
  }
  if (lineage.depth == 0) Admit(sandbox.tenant());
  RequireFreeChat(sandbox.tenant(), chat);
  auto run = std::make_shared<Run>(parts_.config, sandbox.shared_from_this(), id,
                                   OpenEvents(id, chat, sandbox.name()), std::move(lineage.parent));
  run->spawner = std::move(lineage.spawner);
  run->depth = lineage.depth;
  run->from_code = std::move(lineage.from_code);
  return run;
}

void Runs::RequireFreeChat(const std::string& tenant, const std::string& chat) const {
  const auto busy = busy_chats_.find({tenant, chat});
  if (busy == busy_chats_.end()) return;
  Fail("chat " + Quoted(chat) + " is being answered by " + busy->second +
       ". Wait for it to end, or cancel it: splox-node runs cancel " + busy->second);
}

// Sub-agents skip this check, because their waiting parent has already been admitted.
void Runs::Admit(const std::string& tenant) {
  parts_.space.RequireReserve();
  const std::string why = WhyTenantMayNotSpend(parts_.store, parts_.tenants.GrantsOf(tenant));
  if (!why.empty()) FailForNow(why);
  for (const std::string& owner : {tenant, std::string()}) {
    RequireRoom(parts_.tenants.GrantsOf(owner), {.runs = agent_runs(owner)}, {.runs = 1});
  }
}

bool Runs::HasRoom(const std::string& tenant) {
  return std::ranges::all_of(std::array{tenant, std::string()}, [this](const std::string& owner) {
    const uint32_t most = parts_.tenants.GrantsOf(owner).config.capacity.runs;
    return most == 0 || agent_runs(owner) < most;
  });
}

uint32_t Runs::agent_runs(const std::string& tenant) const {
  if (tenant.empty()) return busy_chats_.size();
  return std::ranges::count(busy_chats_, tenant, [](auto& busy) { return busy.first.first; });
}

void Runs::Launch(const std::shared_ptr<Run>& run, rpc::RunRequest::Reader request,
                  const std::string& attachments, bool once_flushed) {
  run->limits = {request.getTimeoutSeconds(), request.getMaxIterations()};
  run->launched_at = NowMilliseconds();
  EventLog& events = *run->events();
  std::tie(events.payer, run->budget) =
      AccountOfRun(parts_.store, run->sandbox(), run->id(), request);
  run->overrides = FromWire(request.getOverrides());
  run->has_checkpoints = parts_.config.checkpoints.automatic && !request.getNoCheckpoints() &&
                         !run->sandbox().identity().ephemeral && !run->parent();
  const std::string above = run->parent() ? run->parent()->id() : run->spawner;
  const FleetConfig& fleet = parts_.config.fleet;
  if (!parts_.config.traces.endpoint.empty())
    UnsentTraces(parts_.store.database()).Add(run->id(), events.count());
  std::vector<std::string> first{rpc::EncodeEvent(
      rpc::EventType::kRunStarted,
      {{"chat", EncodeJsonString(events.chat())},
       {"node", EncodeJsonString(fleet.urls.empty() ? parts_.config.name : fleet.name)},
       {"sandbox", EncodeJsonString(WithoutTenant(run->sandbox().name()))},
       {"parent", above.empty() ? "null" : EncodeJsonString(above)},
       {"resumed", events.count() > 0 ? "true" : "false"},
       {"checkpoints", run->has_checkpoints ? "true" : "false"}})};
  if (!attachments.empty()) {
    first.push_back(
        rpc::EncodeEvent(rpc::EventType::kRunAttachments, {{"attachments", attachments}}));
  }
  events.Append(std::move(first));
  runs_[{run->sandbox().id(), "/" + run->id()}] = run;
  busy_chats_[{run->sandbox().tenant(), events.chat()}] = run->id();
  parts_.events.Add(
      run->sandbox().name(),
      rpc::EncodeEvent(rpc::EventType::kRunStarted, {{"run", EncodeJsonString(run->id())}}));

  auto answered = kj::evalNow([&] {
    return run->Tie<RunOutcome>([&] {
      return once_flushed ? AnswerOnceFlushed(run, request).Promise() : Answer(run, request);
    });
  });
  const auto end = [this, run](RunOutcome outcome) {
    return parts_.store.database().WhenWritable(
        [this, run, outcome = std::move(outcome)] { End(run, outcome); });
  };
  parts_.loop.Detach(answered.then([end](RunOutcome outcome) { return end(std::move(outcome)); },
                                   [end](kj::Exception&& failure) {
                                     return end({"failed", "", failure.getDescription().cStr()});
                                   }));
  if (run->limits.timeout_seconds > 0) LimitTime(run);
}

// The time in which the sandbox is paused does not count.
void Runs::LimitTime(const std::shared_ptr<Run>& run) {
  const double seconds = run->limits.timeout_seconds;
  jail::Jail& jail = run->sandbox().jail();
  auto due =
      run->Tie<void>([&] { return jail.AfterRunning(seconds).Promise().attach(kj::addRef(jail)); });
  const std::string why =
      std::string("the run has reached its time limit of ") + kj::str(seconds).cStr() + " s.";
  parts_.loop.Detach(due.then(
      [this, run, why] {
        return parts_.store.database().WhenWritable([this, run, why] { TimeOut(run, why); });
      },
      [](kj::Exception&&) -> kj::Promise<void> { return kj::READY_NOW; }));  // It ended in time.
}

void Runs::TimeOut(const std::shared_ptr<Run>& run, const std::string& why) {
  if (run->ended()) return;
  for (const auto& other : In(run->sandbox())) {
    if (other->parent() == run.get() || other->spawner == run->id()) TimeOut(other, why);
  }
  End(run, {"timed_out", "", why});
  parts_.loop.Detach(hooks_.on_timeout(run).catch_([run](kj::Exception&& failure) {
    log::Info("the slow commands of ", run->id(), " were not ended: ", failure.getDescription());
  }));
}

kj::Promise<RunOutcome> Runs::Answer(const std::shared_ptr<Run>& run,
                                     rpc::RunRequest::Reader request) {
  auto [capability, journal] = hooks_.serve(run);
  return parts_.engine.Answer(request, *run, kj::mv(capability), kj::mv(journal));
}

Task<RunOutcome> Runs::AnswerOnceFlushed(std::shared_ptr<Run> run,
                                         rpc::RunRequest::Reader request) {
  const kj::Own<rpc::RunRequest::Reader> copy = capnp::clone(request);
  co_await parts_.loop.Yield();  // The caller's transaction ends first.
  co_await parts_.store.database().Sync(parts_.loop);
  co_return co_await Answer(run, *copy);
}

std::shared_ptr<Run> Runs::Find(const std::string& id) const {
  for (const auto& [key, run] : runs_) {
    if (run->id() == id) return run;
  }
  return nullptr;
}

std::vector<std::shared_ptr<Run>> Runs::List() const {
  std::vector<std::shared_ptr<Run>> all;
  all.reserve(runs_.size());
  for (const auto& [key, run] : runs_) all.push_back(run);
  return all;
}

std::vector<std::shared_ptr<Run>> Runs::Lingering() const {
  std::vector<std::shared_ptr<Run>> found;
  for (const auto& each : lingering_) {
    if (auto run = each.lock(); run && run->is_lingering()) found.push_back(std::move(run));
  }
  return found;
}

RunRecord Runs::Record(const std::string& id, const std::string& tenant) {
  auto found = id.empty() ? std::vector<RunRecord>() : parts_.store.Runs({.id = id, .limit = 1});
  if (found.empty() || (!tenant.empty() && TenantOf(found[0].sandbox_name) != tenant))
    Fail("there is no run " + Quoted(id) + ". `splox-node runs list` shows the latest.");
  return std::move(found[0]);
}

void Runs::End(const std::shared_ptr<Run>& run, const RunOutcome& outcome) {
  if (run->ended()) return;
  run->End(outcome.error.empty() ? "the run has ended (" + outcome.status + ")" : outcome.error,
           outcome.status != "cancelled" && outcome.status != "timed_out");
  if (run->is_lingering()) {
    std::erase_if(lingering_, [](const auto& each) { return each.expired(); });
    lingering_.push_back(run);
  }
  for (auto entry = runs_.lower_bound({run->sandbox().id(), ""});; ++entry) {
    if (entry->second != run) continue;
    runs_.erase(entry);
    break;
  }
  if (auto waiting = awaited_.extract(run.get())) {
    for (auto& each : waiting.mapped()) each->fulfill(RunOutcome(outcome));
  }
  SettleChildren(*run, outcome.status == "cancelled");
  // A full disk must not keep the caller from stopping a sandbox, or the node.
  try {
    if (EventLog* events = run->events()) {
      busy_chats_.erase({run->sandbox().tenant(), events->chat()});
      log::Info(run->id(), " in ", run->sandbox().name(), ": ", outcome.status);
      events->Finish(outcome.status, outcome.text, outcome.error, outcome.error_kind);
    }
    if (Run* parent = run->parent()) {
      const std::string total = parts_.store.spending().OfRun(run->id()).total.ToJsonText();
      parent->events()->Append({rpc::EncodeEvent(rpc::EventType::kAgentFinished,
                                                 {{"child", EncodeJsonString(run->id())},
                                                  {"status", EncodeJsonString(outcome.status)},
                                                  {"children", std::to_string(run->children)},
                                                  {"total_usage", total}})});
    }
    if (run->has_checkpoints && outcome.status != "completed") {
      parts_.checkpoints.SaveLastStep(run->sandbox(), run->id());
    }
    if (!run->sandbox().identity().ephemeral) run->sandbox().tool_host().Prepare();
  } catch (...) {
    log::Error("while ending ", run->id(), ": ", CurrentFailure());
  }
}

// The run's sub-agents ended when its calls were cancelled. This handles the remaining children,
// which code started and which may outlive the run.
void Runs::SettleChildren(Run& ended, bool cancels) {
  for (const auto& other : In(ended.sandbox())) {
    if (other->parent() != &ended && other->spawner != ended.id()) continue;
    if (cancels) {
      End(other, {"cancelled"});
    } else {
      other->LeaveParent();
    }
  }
}

void Runs::EndAllIn(Sandbox& sandbox, const std::string& why) {
  for (const auto& run : In(sandbox)) End(run, {"interrupted", "", why});
  for (const auto& run : Lingering()) {
    if (&run->sandbox() == &sandbox) run->End(why);
  }
}

void Runs::EndAll(const std::string& why) {
  while (!runs_.empty()) End(std::shared_ptr(runs_.begin()->second), {"interrupted", "", why});
  for (const auto& run : Lingering()) run->End(why);
}

std::vector<std::shared_ptr<Run>> Runs::In(const Sandbox& sandbox) const {
  std::vector<std::shared_ptr<Run>> found;
  for (auto entry = runs_.lower_bound({sandbox.id(), ""});
       entry != runs_.end() && entry->first.first == sandbox.id(); ++entry) {
    found.push_back(entry->second);
  }
  return found;
}

}  // namespace splox

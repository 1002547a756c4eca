#include "supervisor/actors/actor.h"

#include <algorithm>

#include "base/clock.h"
#include "base/config_advice.h"
#include "base/log.h"
#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kLongestActorMessage = 8 << 20, kLongestMessageKey = 512;
constexpr double kTroubleSeconds = 1;
constexpr int64_t kFirstRestartMilliseconds = 500, kLongestRestartMilliseconds = 300'000;
constexpr double kClockCheckSeconds = 30;  // The wall clock may be set, or the machine suspended.

double SecondsUntil(int64_t time) { return static_cast<double>(time - NowMilliseconds()) / 1000; }

}  // namespace

Actor::Actor(const Parts& parts, ActorRecord record)
    : parts_(parts), mail_(parts.store.database()) {
  Restore(std::move(record));
  working_ = Work().Promise().eagerlyEvaluate(nullptr);
  scheduling_ = KeepSchedules().Promise().eagerlyEvaluate(nullptr);
}

void Actor::Restore(ActorRecord stored) {
  record_ = std::move(stored);
  Wake();
  try {
    Load();
  } catch (...) {  // As when the host has lost a time zone.
    record_.halt = "failed";
    record_.error = CurrentFailure();
  }
}

void Actor::Load() {
  const std::string tenant = TenantOf(record_.name);
  if (!tenant.empty() && !parts_.config.clients.contains(tenant)) {
    Fail("the config no longer has its tenant, [clients." + tenant + "]. Put that table back." +
         kReloadAdvice);
  }
  spec_ = Deserialize<rpc::ActorSpec>(record_.spec, ActorSpec::Read);
}

void Actor::RequirePresent() const {
  if (removed_) Fail("actor " + Quoted(record_.name) + " has been removed");
}

std::string Actor::state() {
  if (!record_.halt.empty()) return record_.halt;
  if (restart_at_ != 0) return "restarting";
  return mail_.CountOpen(record_.name) > 0 ? "busy" : "idle";
}

bool Actor::needs_node() {
  const auto is_schedule = [](const Trigger& trigger) { return trigger.cron.has_value(); };
  return record_.halt.empty() &&
         (state() != "idle" || std::ranges::any_of(spec_.triggers, is_schedule));
}

void Actor::Change(ActorRecord record) {
  RequirePresent();
  const ActorSpec spec = Deserialize<rpc::ActorSpec>(record.spec, ActorSpec::Read);
  parts_.store.database().Transact(Database::Commit::kWritten, [&] {
    std::map<std::string, int64_t> kept;
    for (const Trigger& trigger : spec.triggers) {
      if (trigger.cron) kept[trigger.rule] = mail_.Due(record.name, trigger.rule);
    }
    mail_.ForgetSchedules(record.name);
    for (const auto& [rule, due] : kept) mail_.SetDue(record.name, rule, due);
    mail_.Put(record);
  });
  record_ = std::move(record);
  spec_ = spec;
  Wake();
}

void Actor::Halt(const std::string& how, const std::string& error) {
  RequirePresent();
  if (how.empty()) Load();
  ActorRecord changed = record_;
  changed.halt = how;
  changed.error = error;
  mail_.Put(changed);
  record_ = changed;
  restart_at_ = 0;
  Wake();
}

void Actor::Remove() {
  RequirePresent();
  mail_.Delete(record_.name);
  removed_ = true;
  working_ = nullptr;
  scheduling_ = nullptr;
  Wake();
}

Actor::Delivery Actor::Deliver(const std::string& text, const std::string& source,
                               const std::string& key) {
  RequirePresent();
  parts_.store.database().RequireNoFailedSync();
  if (key.size() > kLongestMessageKey) Fail("a message's key is at most 512 bytes.");
  if (const auto earlier = mail_.FindByKey(record_.name, key)) return {*earlier, true};
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) Fail("the message is empty.");
  if (text.size() > kLongestActorMessage) Fail("a message is at most 8 MiB.");
  parts_.space.RequireReserve();
  const Secrets& secrets = parts_.tenants.GrantsOf(TenantOf(record_.name)).secrets;
  const int64_t id =
      mail_.Add(record_.name, {0, key, source, secrets.Redact(ValidText(text)), NowMilliseconds()});
  Wake();
  return {Find(id), false};
}

ActorMessage Actor::Find(int64_t id) {
  RequirePresent();
  if (auto message = mail_.Find(record_.name, id)) return *message;
  Fail("there is no message " + std::to_string(id) + " to actor " +
       Quoted(WithoutTenant(record_.name)) + ".");
}

void Actor::Withdraw(int64_t id) {
  const ActorMessage message = Find(id);
  if (!message.is_open()) return;
  if (const auto run = parts_.runs.Find(message.run)) parts_.runs.End(run, {"cancelled"});
  if (!message.run.empty()) restart_at_ = 0;
  Close(message, "cancelled");
}

void Actor::UndoDelivery(int64_t id) {
  if (removed_) return;
  Withdraw(id);
  mail_.ReleaseKey(id);
}

void Actor::Close(ActorMessage message, const std::string& status) {
  message.status = status;
  mail_.Update(message);
  Wake();
}

Task<ActorMessage> Actor::Await(int64_t id, bool until_run) {
  for (;;) {
    const ActorMessage message = Find(id);
    const bool runs = parts_.runs.Find(message.run) != nullptr;
    if (!message.is_open() || (runs && until_run)) co_return message;
    if (!record_.halt.empty() && !runs) {
      const std::string name = WithoutTenant(record_.name);
      Fail(kj::str("actor ", Quoted(name), record_.halt == "failed" ? " has failed" : " is stopped",
                   ", so message ", id, " waits in its mailbox for `splox-node actor start ", name,
                   "`.", record_.error.empty() ? "" : " ", record_.error)
               .cStr());
    }
    co_await WhenChanged();
  }
}

Task<void> Actor::Work() {
  co_await parts_.loop.Yield();
  while (!parts_.admission.closing()) {
    double pause = 0;
    try {
      std::optional<ActorMessage> message =
          record_.halt.empty() ? mail_.Next(record_.name) : std::nullopt;
      if (message && (pause = SecondsUntil(restart_at_)) <= 0) {
        co_await Answer(std::move(*message));
        continue;
      }
      if (!message) trouble_.clear();
    } catch (...) {
      if (std::exchange(trouble_, CurrentFailure()) != trouble_ && !parts_.admission.closing()) {
        log::Warning("actor ", record_.name, " has to wait: ", trouble_);
      }
      pause = kTroubleSeconds;
    }
    co_await WhenChanged(pause);
  }
}

Task<void> Actor::Answer(ActorMessage message) {
  const std::shared_ptr<Run> run = co_await Launch(message);
  if (!run) co_return;
  trouble_.clear();
  restart_at_ = 0;
  Wake();
  const RunOutcome outcome = co_await parts_.runs.Await(run);
  if (parts_.admission.closing()) co_return;  // The next supervisor resumes it.
  if (outcome.status != "failed" && outcome.status != "interrupted")
    co_return Close(message, outcome.status);
  if (std::cmp_less(message.restarts, spec_.max_restarts)) {
    const int64_t delay = kFirstRestartMilliseconds << std::min<int64_t>(message.restarts++, 20);
    restart_at_ = NowMilliseconds() + std::min(delay, kLongestRestartMilliseconds);
    trouble_ = outcome.error;
    mail_.Update(message);
    co_return Wake();
  }
  const std::string why =
      kj::str("Message ", message.id, " ",
              outcome.status == "failed" ? "failed" : "was interrupted", ": ", outcome.error)
          .cStr();
  parts_.store.database().Transact(Database::Commit::kWritten, [&] {
    Close(message, outcome.status);
    Halt("failed", why);
  });
  log::Warning("actor ", record_.name, " has failed. ", why);
  parts_.events.Add(run->sandbox().name(),
                    ObjectText({{"type", EncodeJsonString("actor.failed")},
                                {"actor", EncodeJsonString(WithoutTenant(record_.name))},
                                {"reason", EncodeJsonString(why)}}));
  co_await parts_.store.database().Sync(parts_.loop);
}

// Starts or resumes the message's run. Returns null if the message needs no run after all.
Task<std::shared_ptr<Run>> Actor::Launch(ActorMessage& message) {
  co_await parts_.store.database().WhenWritable();
  if (auto resumed = parts_.runs.Find(message.run)) co_return resumed;
  parts_.admission.RequireOpen();
  parts_.store.database().RequireNoFailedSync();
  const std::shared_ptr<Sandbox> sandbox = parts_.sandboxes.FindById(record_.sandbox_id);
  if (!sandbox)
    Fail("its sandbox has been removed. `splox-node actor up` or `actor create` makes another.");
  auto awake = sandbox->WhenAwake([] {});
  co_await awake;
  if (!record_.halt.empty() || !Find(message.id).is_open() || parts_.runs.Find(message.run))
    co_return nullptr;

  Store& store = parts_.store;
  if (!message.run.empty()) {
    const std::vector<RunRecord> known = store.Runs({.id = message.run});
    const std::string status = known.empty() ? "interrupted" : known[0].status;
    const bool is_last = store.LastRunOf(record_.chat, sandbox->tenant()) == message.run;
    if (is_last && (status == "failed" || status == "interrupted"))
      co_return parts_.runs.Resume(*sandbox, known[0]);
    Close(message, status == "running" ? "interrupted" : status);
    restart_at_ = 0;
    co_return nullptr;
  }

  capnp::MallocMessageBuilder builder;
  auto request = builder.initRoot<rpc::RunRequest>();
  request.setMessage(AsText(message.text));
  request.setProgram(AsText(spec_.program));
  request.setAgent(AsText(spec_.agent));
  request.setOverrides(AsText(spec_.overrides));
  request.setChat(AsText(record_.chat));
  std::shared_ptr<Run> run;
  // The run and its message are recorded in one transaction, which is flushed before splox-loop
  // hears of the run. So no crash can have a message answered twice.
  try {
    store.database().Transact(Database::Commit::kWritten, [&] {
      run = parts_.runs.StartAgentOnceFlushed(*sandbox, request);
      message.run = run->id();
      message.status = "running";
      mail_.Update(message);
    });
  } catch (...) {
    if (run) parts_.runs.End(run, {"cancelled"});
    throw;
  }
  AuditEntry(message.source, "startRun", sandbox.get()).Add("run", run->id()).WriteTo(parts_.audit);
  co_return run;
}

Task<void> Actor::KeepSchedules() {
  while (!parts_.admission.closing()) {
    double pause = 0;
    for (const Trigger& trigger : spec_.triggers) {
      if (!trigger.cron) continue;
      double until = kTroubleSeconds;
      try {
        until = std::clamp(SecondsUntil(FireIfDue(trigger)), 0.001, kClockCheckSeconds);
      } catch (...) {
        trouble_ = "the schedule " + trigger.name + " waits: " + CurrentFailure();
      }
      pause = pause == 0 ? until : std::min(pause, until);
    }
    co_await WhenChanged(pause);
  }
}

// Returns when the schedule is due next. Times that were missed, or that would pile up, count as
// one.
int64_t Actor::FireIfDue(const Trigger& trigger) {
  const int64_t now = NowMilliseconds(), due = mail_.Due(record_.name, trigger.rule);
  if (due > now) return due;
  const std::string source = "schedule:" + trigger.name;
  if (due != 0 && record_.halt.empty() && !mail_.HasWaitingFrom(record_.name, source)) {
    Deliver(trigger.message, source, source + ":" + std::to_string(due));
  }
  const int64_t next = trigger.cron->Next(now);
  mail_.SetDue(record_.name, trigger.rule, next);
  return next;
}

kj::Promise<void> Actor::WhenChanged(double at_most_seconds) {
  if (at_most_seconds <= 0) return changed_.addBranch();
  return changed_.addBranch().exclusiveJoin(parts_.loop.After(at_most_seconds));
}

void Actor::Wake() {
  if (change_.get() != nullptr) change_->fulfill();
  auto next = kj::newPromiseAndFulfiller<void>();
  change_ = kj::mv(next.fulfiller);
  changed_ = next.promise.fork();
}

}  // namespace splox

#include "supervisor/sandboxes/sandbox.h"

#include "base/clock.h"
#include "base/host_root.h"
#include "base/log.h"
#include "jail/protocol/node_links.h"
#include "supervisor/sandboxes/commands/git_exchange.h"
#include "supervisor/sandboxes/commands/processes.h"
#include "supervisor/sandboxes/spec/shortfalls.h"
#include "supervisor/store/tenant_names.h"

namespace splox {

constexpr char kCloneAbandoned[] = "the sandbox was stopped while it was being made";
constexpr double kLinkSeconds = 30;

Sandbox::Sandbox(const Parts& parts, Identity identity, Spec spec, const Hooks& hooks)
    : parts_(parts),
      identity_(std::move(identity)),
      spec_(std::move(spec)),
      grants_(parts.tenants.GrantsOf(TenantOf(identity_.name))),
      hooks_(hooks),
      idle_([this] { parts_.loop.Detach(InTurn(&Sandbox::DoSleepIfIdle)); }),
      freezer_({parts.loop, parts.jails.jailer(), parts.disks.space(), state_, turns_, idle_,
                [this] { return DoWake(); }},
               *this) {}

void Sandbox::Attach(kj::Own<jail::Jail> jail) {
  jail_ = kj::mv(jail);
  jail_->login = spec_.login;
  state_.Apply(Event::kAttach);
  watching_ = jail_->WhenEnded()
                  .then([this] {
                    if (!has_processes()) return;
                    log::Warning("sandbox ", name(), " stopped by itself: its pid 1 was killed");
                    Halt();
                    state_.Apply(Event::kFinishStop);
                    jail_ = nullptr;
                    recorder_.Announce("stopped", "died");
                  })
                  .eagerlyEvaluate(nullptr);
  idle_.Start(*jail_, spec_.idle_seconds);
}

kj::Promise<void> Sandbox::Restore(const std::string& wanted) {
  state_.EndBeingNew();
  if (!has_processes()) {
    state_.set_asleep(wanted != "stopped");
    return kj::READY_NOW;
  }
  if (spec_.has_harness() && spec_.login.home == jail::kHome) parts_.loop.Detach(LinkSecondHome());
  if (wanted == "full") freezer_.PauseForSpace();
  // The last supervisor may have died after it recorded a state, but before it brought that about.
  if (wanted == "paused") return freezer_.PauseAgain();
  if (wanted == "stopped") return Stop();
  return wanted == "asleep" ? Sleep() : kj::READY_NOW;
}

// The launcher makes this link at each start, but an adopted sandbox may have been started by a
// release that did not make it.
Task<void> Sandbox::LinkSecondHome() {
  jail::Exec exec;
  exec.set_root(IsHostRoot());
  exec.set_cwd("/");
  exec.set_script(std::string("test -e ") + jail::kSecondHome + " || ln -s " +
                  jail::kSecondHomeTarget + " " + jail::kSecondHome);
  exec.set_capture_bytes(1024);
  jail::Command command(*jail_, std::move(exec));
  co_await command.Wait(kLinkSeconds);
}

void Sandbox::Assign(std::string name, Spec spec) {
  identity_ = {id(), std::move(name), NowMilliseconds(), identity_.ephemeral};
  spec_ = std::move(spec);
  if (!identity_.ephemeral) jail_->EndWithSupervisor(false);
  idle_.Touch();
  idle_.Start(*jail_, spec_.idle_seconds);
}

kj::Promise<void> Sandbox::CreateDisk(Origin origin) {
  return turns_.Run([this, origin = std::move(origin)] { return DoCreateDisk(origin); });
}

kj::Promise<void> Sandbox::Start() { return InTurn(&Sandbox::DoStart); }

kj::Promise<void> Sandbox::StartWith(kj::Own<jail::Jail> pooled) {
  if (spec_.network.is_none()) {
    Attach(kj::mv(pooled));
    return kj::READY_NOW;
  }
  pooled_ = kj::mv(pooled);
  return Start();
}

kj::Promise<void> Sandbox::Sleep() {
  AbandonClone();
  return InTurn(&Sandbox::DoSleep);
}

kj::Promise<void> Sandbox::Stop() {
  AbandonClone();
  return InTurn(&Sandbox::DoStop);
}

kj::Promise<void> Sandbox::Remove() {
  AbandonClone();
  return InTurn(&Sandbox::DoRemove);
}

// Cloning the harness and populating the disk are the only steps that are cancelled midway, because
// a remote or a client may take minutes over them.
void Sandbox::AbandonClone() {
  clone_abandoned_ = true;
  cloning_.cancel(kCloneAbandoned);
}

kj::Promise<void> Sandbox::InTurn(Task<void> (Sandbox::*operation)()) {
  return turns_.Run([this, operation] { return (this->*operation)(); });
}

Task<void> Sandbox::DoCreateDisk(Origin origin) {
  state_.Apply(Event::kBeginStart);
  KJ_DEFER(state_.Apply(Event::kEndWithoutJail));
  const bool was_removed = state_.removed();
  state_.set_removed(true);  // If a step below fails, the half-made disk is never started.
  auto create = [&disks = parts_.disks.files(), id = id(), bytes = spec_.disk_bytes] {
    disks.Create(id, bytes);
  };
  auto made = origin.make_disk ? origin.make_disk(*this) : parts_.loop.OnThread(std::move(create));
  co_await made;
  if (origin.populate && clone_abandoned_) Fail(kCloneAbandoned);
  if (origin.populate) co_await cloning_.wrap(origin.populate(*this));
  state_.set_removed(was_removed);
  is_blank_ = !origin.make_disk && !origin.populate;
}

Task<void> Sandbox::DoStart() {
  KJ_DEFER(if (pooled_.get() != nullptr) std::exchange(pooled_, nullptr)->Kill());
  if (state_.removed()) state_.RefuseAsNotRunning(name());
  if (has_processes()) co_return freezer_.WakeIfFrozen();
  const bool is_first = state_.EndBeingNew();
  if (!is_first) {
    RefuseLapsedLimits(parts_.jails, grants_.config, spec_);
    hooks_.admit(*this);
  }
  tool_host_.installer().ForgetFailure();
  environment_.Forget();
  environment_.variables();  // A secret that cannot be read refuses the start.
  state_.Apply(Event::kBeginStart);
  KJ_DEFER(if (state_.phase() == Phase::kStarting) state_.Apply(Event::kEndWithoutJail));
  auto jail = co_await Launch();
  if (!spec_.network.is_none()) co_await Connect(*jail);
  const bool was_blank = std::exchange(is_blank_, false);
  if (was_blank && !spec_.harness_git.url.empty()) {
    co_await CloneHarnessAndAttach(kj::mv(jail));
  } else {
    Attach(kj::mv(jail));
  }
  tool_host_.Prepare();
  if (!is_first) {
    recorder_.Want("running");
    recorder_.Announce("started");
  }
  if (!was_blank || !spec_.services.empty()) co_await StartServices(*this);
}

Task<kj::Own<jail::Jail>> Sandbox::Launch() {
  if (pooled_.get() != nullptr) co_return kj::mv(pooled_);
  const auto plan = [this] {
    jail::JailRequest request = parts_.jails.Plan(id(), spec_, tenant());
    request.tree.set_second_home(spec_.has_harness());
    if (!identity_.ephemeral) request.tree.set_listen_path(parts_.jails.InitSocket(id()));
    return request;
  };
  auto launched = identity_.ephemeral ? disk_.LaunchWithVolumes(plan()) : disk_.LaunchOn(plan);
  co_return co_await launched;
}

// Gives a network to a jail that is not attached yet. If that fails, the jail is killed.
Task<void> Sandbox::Connect(jail::Jail& jail) {
  std::string failure;
  try {
    co_return co_await link_.Arrange(jail);
  } catch (...) {
    failure = CurrentFailure();
  }
  jail.Kill();
  co_await jail.WhenEnded();
  Fail(failure);
}

Task<void> Sandbox::SwitchDisk(DraftDisk& other, std::string reason, std::function<void()> record) {
  const bool restarts = has_processes();
  if (restarts) state_.set_asleep(true);  // Calls that arrive meanwhile wait for the start.
  co_await EndProcesses("restore");
  parts_.store.database().Transact(Database::Commit::kWritten, [&] {
    record();
    parts_.store.ChangeDisk(id(), other.name());
  });
  other.Keep();
  disk_.SwitchTo(other.name());
  co_await parts_.store.database().Sync(parts_.loop);
  recorder_.Announce("restored", reason);
  try {
    if (restarts) co_await DoStart();
  } catch (...) {
    Fail("its files are restored, but it did not start: " + CurrentFailure());
  }
}

Task<void> Sandbox::DoWake() {
  if (state_.asleep()) co_await DoStart();
  if (!state_.is_running()) state_.RefuseAsNotRunning(name());
}

// The jail is attached after the clone, so that no call sees half a checkout. It is attached after
// a failure too, so that Remove() can end it.
Task<void> Sandbox::CloneHarnessAndAttach(kj::Own<jail::Jail> jail) {
  KJ_DEFER(Attach(kj::mv(jail)));
  if (clone_abandoned_) Fail(kCloneAbandoned);
  co_await cloning_.wrap(git::CloneHarness(parts_.mirrors, *this, *jail).Promise());
}

Task<void> Sandbox::DoStop() {
  state_.set_asleep(false);
  recorder_.Want("stopped");
  co_await EndProcesses("asked");
}

// No call may come to wake a sandbox with services, so the next supervisor starts that one itself.
Task<void> Sandbox::DoSleep() {
  bool has_services = false;
  if (state_.is_running()) {
    auto jail = kj::addRef(*jail_);
    has_services = co_await HasServices(*jail);
  }
  if (!has_processes()) co_return;
  state_.set_asleep(true);
  recorder_.Want(has_services ? "running" : "asleep");
  co_await EndProcesses("asked");
}

Task<void> Sandbox::DoSleepIfIdle() {
  if (!state_.is_running() || spec_.idle_seconds == 0) co_return;
  if (!idle_.IsIdle(spec_.idle_seconds)) co_return idle_.Start(*jail_, spec_.idle_seconds);
  if (identity_.ephemeral) co_return hooks_.discard(*this);
  auto jail = kj::addRef(*jail_);
  const bool keeps_processes = co_await HasOwnProcesses(*jail);
  jail = nullptr;
  if (!state_.is_running()) co_return;
  if (!idle_.IsIdle(spec_.idle_seconds)) co_return idle_.Start(*jail_, spec_.idle_seconds);
  if (keeps_processes) co_return co_await freezer_.Sleep();
  state_.set_asleep(true);
  recorder_.Want("asleep");
  co_await EndProcesses("idle");
}

Task<void> Sandbox::EndProcesses(const char* reason) {
  if (!has_processes()) co_return;
  const bool may_write = !state_.removed() && !state_.waits_for_space();
  Halt();
  if (identity_.ephemeral && !spec_.network.is_routed())
    parts_.jails.leftovers().Hold(jail_->pid());
  if (!may_write) jail_->Kill();
  co_await jail_->Stop();
  if (spec_.network.is_routed()) co_await parts_.egress.router().Settled();
  state_.Apply(Event::kFinishStop);
  jail_ = nullptr;
  if (identity_.ephemeral) co_return;
  if (state_.removed()) co_return;
  auto unlink = [socket = parts_.jails.InitSocket(id())] { std::filesystem::remove(socket); };
  co_await parts_.loop.OnThread(std::move(unlink));
  co_await disk_.AwaitUnmount();
  recorder_.Announce("stopped", reason);
}

Task<void> Sandbox::DoRemove() {
  state_.set_removed(true);
  state_.set_asleep(false);
  co_await EndProcesses("asked");
  if (identity_.ephemeral) co_return;
  auto unlink = [socket = parts_.jails.InitSocket(id())] { std::filesystem::remove(socket); };
  co_await parts_.loop.OnThread(std::move(unlink));
  // The removal is flushed first, so that no power failure brings back a record without a disk.
  co_await parts_.store.database().Sync(parts_.loop);
  co_await disk_.Remove();
  parts_.store.DeleteSandbox(id());
}

void Sandbox::Halt() {
  state_.Apply(Event::kBeginStop);
  tool_host_.Discard();
  idle_.Stop();
  disk_.Release();
  hooks_.on_halt(*this);
}

jail::Jail& Sandbox::jail() {
  if (!has_processes()) state_.RefuseAsNotRunning(name());
  return *jail_;
}

}  // namespace splox

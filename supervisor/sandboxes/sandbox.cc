#include "supervisor/sandboxes/sandbox.h"

#include "jail/layout.h"
#include "rpc/log.h"
#include "supervisor/git/exchange.h"
#include "supervisor/names.h"
#include "supervisor/sandboxes/environment.h"
#include "supervisor/sandboxes/shortfalls.h"

namespace splox {

constexpr char kCloneAbandoned[] = "the sandbox was stopped while its harness was being cloned";

Sandbox::Sandbox(Site& site, Identity identity, Spec spec, const Hooks& hooks)
    : site_(site),
      identity_(std::move(identity)),
      spec_(std::move(spec)),
      grants_(site.GrantsOf(TenantOf(identity_.name))),
      hooks_(hooks) {}

void Sandbox::Attach(kj::Own<jail::Jail> jail) {
  jail_ = kj::mv(jail);
  state_ = State::RUNNING;
  is_new_ = asleep_ = false;
  watching_ = jail_->WhenEnded()
                  .then([this] {
                    if (!has_processes()) return;
                    log::Warning("sandbox ", name(), " stopped by itself: its pid 1 was killed");
                    Halt();
                    state_ = State::STOPPED;
                    jail_ = nullptr;
                    Announce("stopped", "died");
                  })
                  .eagerlyEvaluate(nullptr);
  WatchForIdleness();
}

kj::Promise<void> Sandbox::Restore(const std::string& wanted) {
  is_new_ = false;
  if (!has_processes()) {
    asleep_ = wanted != "stopped";
    return kj::READY_NOW;
  }
  // The last supervisor may have died between the record and the deed.
  was_paused_ = wanted == "paused";
  if (was_paused_) return Pause();
  if (wanted == "stopped") return Stop();
  return wanted == "asleep" ? Sleep() : kj::READY_NOW;
}

void Sandbox::WatchForIdleness() {
  if (spec_.idle_seconds == 0) return;
  awaiting_idleness_ = idle_.AwaitIdle(*jail_, spec_.idle_seconds)
                           .Promise()
                           .then([this] { site_.loop.Detach(InTurn(&Sandbox::DoSleepIfIdle)); })
                           .eagerlyEvaluate([](kj::Exception&&) {});  // Its cgroup has gone.
}

kj::Promise<void> Sandbox::CreateDisk() { return InTurn(&Sandbox::DoCreateDisk); }
kj::Promise<void> Sandbox::Start() { return InTurn(&Sandbox::DoStart); }
kj::Promise<void> Sandbox::Pause() { return InTurn(&Sandbox::DoPause); }
kj::Promise<void> Sandbox::Resume() { return InTurn(&Sandbox::DoResume); }

kj::Promise<void> Sandbox::StartWith(kj::Own<jail::Jail> pooled) {
  if (spec_.network.is_none()) {
    Attach(kj::mv(pooled));
    return kj::READY_NOW;
  }
  pooled_ = kj::mv(pooled);
  return Start();
}

kj::Promise<void> Sandbox::ChangeNetwork(std::function<NetworkSpec(const NetworkSpec&)> change) {
  return InTurn(
      [this, change = std::move(change)] { return DoChangeNetwork(change(spec_.network)); });
}

kj::Promise<void> Sandbox::WhileFrozen(std::function<kj::Promise<void>(Fd)> work) {
  return InTurn([this, work = std::move(work)] { return DoWhileFrozen(work); });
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

// The one step that does not run to its end, since a remote may take minutes.
void Sandbox::AbandonClone() {
  clone_abandoned_ = true;
  cloning_.cancel(kCloneAbandoned);
}

kj::Promise<void> Sandbox::InTurn(Transition transition) {
  return InTurn([this, transition] { return (this->*transition)(); });
}

kj::Promise<void> Sandbox::InTurn(std::function<Task<void>()> transition) {
  auto done =
      last_transition_.then([run = std::move(transition)] { return run().Promise(); }).fork();
  const auto settled = [&done] { return done.addBranch().catch_([](kj::Exception&&) {}); };
  last_transition_ = settled();
  site_.loop.Detach(settled().attach(shared_from_this()));
  return done.addBranch();
}

Task<void> Sandbox::DoCreateDisk() {
  auto create = [&disks = site_.disks, id = id(), bytes = spec_.disk_bytes] {
    disks.Create(id, bytes);
  };
  co_await site_.loop.OnThread(std::move(create));
  is_blank_ = true;
}

Task<void> Sandbox::DoStart() {
  KJ_DEFER(if (pooled_.get() != nullptr) std::exchange(pooled_, nullptr)->Kill());
  if (removed_) RefuseAsNotRunning();
  if (has_processes()) co_return;
  const bool is_first = std::exchange(is_new_, false);
  if (!is_first) {
    RefuseLapsedLimits(site_, grants_.config, spec_);
    hooks_.admit(*this);
  }
  variables_.reset();
  variables();  // A secret that cannot be read refuses the start.
  state_ = State::STARTING;
  KJ_DEFER(if (state_ == State::STARTING) state_ = State::STOPPED);
  auto jail = co_await Launch();
  if (!spec_.network.is_none()) co_await Connect(*jail);
  if (std::exchange(is_blank_, false) && !spec_.harness_git.url.empty()) {
    co_await CloneHarnessAndAttach(kj::mv(jail));
  } else {
    Attach(kj::mv(jail));
  }
  PrepareToolHost();
  if (is_first) co_return;
  Want("running");
  Announce("started");
}

Task<kj::Own<jail::Jail>> Sandbox::Launch() {
  if (pooled_.get() != nullptr) co_return kj::mv(pooled_);
  jail::JailRequest request = site_.PlanJail(id(), spec_);
  if (!identity_.ephemeral) {
    auto open = [&disks = site_.disks, id = id()] { return disks.OpenExclusively(id); };
    request.disk = co_await site_.loop.ComputeOnThread<Fd>(std::move(open));
    request.tree.set_listen_path(site_.InitSocket(id()));
  }
  auto launched = site_.jailer.Launch(std::move(request));
  co_return co_await launched;
}

// For a jail that is not attached yet, and ends if this fails.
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

Task<void> Sandbox::DoChangeNetwork(NetworkSpec network) {
  if (removed_) RefuseAsNotRunning();
  if (network.is_routed() && !spec_.network.is_routed()) network::Router::RequireSupport();
  std::swap(spec_.network, network);
  std::string failure;
  try {
    if (has_processes()) co_await link_.Arrange(*jail_);
  } catch (...) {
    failure = CurrentFailure();
    spec_.network = network;
  }
  variables_.reset();
  if (spec_.network.kind != network.kind) next_tool_host_ = nullptr;
  if (failure.empty()) co_return RecordSpec();
  if (has_processes()) co_await link_.Arrange(*jail_);
  Fail(failure);
}

// A full disk must not keep a network from being closed.
void Sandbox::RecordSpec() {
  try {
    site_.space.Balance();
    if (!identity_.ephemeral) site_.store.ChangeSandbox(id(), SerializeSpec(spec_));
  } catch (...) {
    Fail("the change holds only until the node restarts, since it was not recorded: " +
         CurrentFailure());
  }
}

Task<void> Sandbox::DoWhileFrozen(std::function<kj::Promise<void>(Fd)> work) {
  co_await DoWake();
  auto held = Hold();
  auto jail = kj::addRef(*jail_);
  jail::InitRequest request;
  request.set_hand_over_root(true);
  Fd root = co_await jail->AskToHandOver(std::move(request));
  KJ_DEFER(jail->Resume());
  co_await jail->Pause();
  auto done = work(std::move(root));
  co_await done;
}

Task<void> Sandbox::DoWake() {
  if (asleep_) co_await DoStart();
  if (state_ != State::RUNNING) RefuseAsNotRunning();
}

// No call sees half a checkout. After a failure too the jail is attached, for Remove to end it.
Task<void> Sandbox::CloneHarnessAndAttach(kj::Own<jail::Jail> jail) {
  KJ_DEFER(Attach(kj::mv(jail)));
  if (clone_abandoned_) Fail(kCloneAbandoned);
  co_await cloning_.wrap(git::CloneHarness(site_, *this, *jail).Promise());
}

Task<void> Sandbox::DoStop() {
  asleep_ = false;
  Want("stopped");
  co_await EndProcesses("asked");
}

Task<void> Sandbox::DoSleep() {
  if (!has_processes()) co_return;
  asleep_ = true;
  Want("asleep");
  co_await EndProcesses("asked");
}

Task<void> Sandbox::DoSleepIfIdle() {
  if (state_ != State::RUNNING) co_return;
  if (!idle_.IsIdle(spec_.idle_seconds)) co_return WatchForIdleness();
  if (identity_.ephemeral) co_return hooks_.discard(*this);
  asleep_ = true;
  Want("asleep");
  co_await EndProcesses("idle");
}

Task<void> Sandbox::DoPause() {
  if (state_ == State::PAUSED) co_return;
  if (identity_.ephemeral) Fail("only a named sandbox can be paused.");
  if (state_ != State::RUNNING) RefuseAsNotRunning();
  auto held = Hold();
  auto jail = kj::addRef(*jail_);
  co_await jail->Pause();
  if (state_ != State::RUNNING) RefuseAsNotRunning();
  state_ = State::PAUSED;
  awaiting_idleness_ = nullptr;
  Want("paused");
  if (!std::exchange(was_paused_, false)) Announce("paused");
}

Task<void> Sandbox::DoResume() {
  if (state_ != State::PAUSED) co_return co_await DoWake();
  Want("running");
  jail_->Resume();
  state_ = State::RUNNING;
  WatchForIdleness();
  PrepareToolHost();
  Announce("resumed");
}

Task<void> Sandbox::EndProcesses(const char* reason) {
  if (!has_processes()) co_return;
  Halt();
  if (removed_) jail_->Kill();
  co_await jail_->Stop();
  if (spec_.network.is_routed()) co_await site_.router.Settled();
  state_ = State::STOPPED;
  jail_ = nullptr;
  if (identity_.ephemeral) co_return;
  std::filesystem::remove(site_.InitSocket(id()));
  // The disk can be had again once it has been written out and unmounted.
  auto await_unmount = [&disks = site_.disks, id = id()] { disks.OpenExclusively(id); };
  if (removed_) co_return;
  co_await site_.loop.OnThread(std::move(await_unmount));
  Announce("stopped", reason);
}

Task<void> Sandbox::DoRemove() {
  removed_ = true;
  asleep_ = false;
  co_await EndProcesses("asked");
  if (identity_.ephemeral) co_return;
  std::filesystem::remove(site_.InitSocket(id()));
  auto remove_disk = [&disks = site_.disks, id = id()] { disks.Remove(id); };
  co_await site_.loop.OnThread(std::move(remove_disk));
  site_.store.DeleteSandbox(id());
}

void Sandbox::Halt() {
  state_ = State::STOPPING;
  next_tool_host_ = nullptr;
  awaiting_idleness_ = nullptr;
  hooks_.on_halt(*this);
}

// A full disk must not keep a sandbox from being stopped.
void Sandbox::Want(const char* wanted) {
  try {
    if (!identity_.ephemeral) site_.store.WantSandbox(id(), wanted);
  } catch (...) {
    log::Error("cannot record that sandbox ", name(), " is ", wanted, ": ", CurrentFailure());
  }
}

void Sandbox::Announce(const std::string& what, const std::string& reason) {
  std::string labels = "{}";
  for (const auto& [key, value] : spec_.labels)
    labels = WithMember(std::move(labels), key, Quote(value));
  std::string event =
      ObjectText({{"type", Quote("sandbox." + what)}, {"id", Quote(id())}, {"labels", labels}});
  if (!reason.empty()) event = WithMember(std::move(event), "reason", Quote(reason));
  site_.events.Add(name(), std::move(event));
}

jail::Jail& Sandbox::jail() {
  if (!has_processes()) RefuseAsNotRunning();
  return *jail_;
}

void Sandbox::RefuseAsNotRunning() const {
  const std::string subject = "sandbox " + Quoted(name());
  if (removed_) Fail(subject + " has been removed");
  if (state_ == State::PAUSED) {
    Fail(subject + " is paused. Resume it: splox-node sandbox resume " + name());
  }
  Fail(subject + " is not running. Start it: splox-node sandbox start " + name());
}

Variables Sandbox::PlainVariables() const {
  Variables all = spec_.env;
  all.merge(link_.Settings());
  all.merge(VariablesOf(site_.images.Get(spec_.image_id)));
  return all;
}

const Variables& Sandbox::variables() {
  if (variables_) return *variables_;
  Variables all = PlainVariables();
  for (const std::string& key : spec_.secrets) {
    all[key] = grants_.ReadSecret(key);
    if (!link_.HostsOf(key).empty()) all[key] = link_.PlaceholderOf(key);
  }
  return variables_.emplace(std::move(all));
}

jail::Exec Sandbox::PrepareCommand(bool root, const std::string& cwd, const Variables& own,
                                   bool attended) {
  jail::Exec exec;
  exec.set_root(root);
  exec.set_cwd(jail::InHome(cwd));
  for (std::string& entry : Environment(root, variables(), own, attended))
    exec.add_env(std::move(entry));
  return exec;
}

void Sandbox::PrepareToolHost() {
  if (!spec_.has_harness() || next_tool_host_ || !has_processes()) return;
  next_tool_host_ = std::make_unique<toolhost::ToolHost>(
      *jail_, Environment(false, variables(), {}), RandomId(16));
}

std::unique_ptr<toolhost::ToolHost> Sandbox::TakeToolHost() {
  PrepareToolHost();
  return std::move(next_tool_host_);
}

}  // namespace splox

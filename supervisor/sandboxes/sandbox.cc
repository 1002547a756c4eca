#include "supervisor/sandboxes/sandbox.h"

#include "base/clock.h"
#include "base/host_root.h"
#include "base/log.h"
#include "base/names.h"
#include "base/wording.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/node_links.h"
#include "supervisor/sandboxes/commands/environment.h"
#include "supervisor/sandboxes/commands/git_exchange.h"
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
  if (spec_.has_harness()) parts_.loop.Detach(LinkSecondHome());
  if (wanted == "full") PauseForSpace();
  // The last supervisor may have died between the record and the deed.
  was_paused_ = wanted == "paused";
  if (was_paused_) return Pause();
  if (wanted == "stopped") return Stop();
  return wanted == "asleep" ? Sleep() : kj::READY_NOW;
}

// An older node may have started the sandbox, and the launcher makes this link only at a start.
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

SandboxRecord Sandbox::NewRecord() const {
  return {id(), name(), SerializeSpec(spec_), identity_.created_at, false, "running", id()};
}

void Sandbox::Assign(std::string name, Spec spec) {
  identity_ = {id(), std::move(name), NowMilliseconds(), identity_.ephemeral};
  spec_ = std::move(spec);
  if (!identity_.ephemeral) jail_->EndWithSupervisor(false);
  idle_.Touch();
  WatchForIdleness();
}

void Sandbox::WatchForIdleness() {
  if (spec_.idle_seconds == 0) return;
  awaiting_idleness_ = idle_.AwaitIdle(*jail_, spec_.idle_seconds)
                           .Promise()
                           .then([this] { parts_.loop.Detach(InTurn(&Sandbox::DoSleepIfIdle)); })
                           .eagerlyEvaluate([](kj::Exception&&) {});  // Its cgroup has gone.
}

kj::Promise<void> Sandbox::CreateDisk(Origin origin) {
  return InTurn([this, origin = std::move(origin)] { return DoCreateDisk(origin); });
}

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

void Sandbox::RequireDisk() const {
  if (!identity_.ephemeral) return;
  Fail("an ephemeral sandbox has no disk. Use a named one: splox-node sandbox create NAME");
}

kj::Promise<void> Sandbox::WithDisk(std::function<Task<void>()> work) {
  RequireDisk();
  return InTurn([this, work = std::move(work)] {
    if (removed_) RefuseAsNotRunning();
    return work();
  });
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

// The steps that do not run to their end, since a remote or a client may take minutes.
void Sandbox::AbandonClone() {
  clone_abandoned_ = true;
  cloning_.cancel(kCloneAbandoned);
}

kj::Promise<void> Sandbox::InTurn(Transition transition) {
  return InTurn([this, transition] { return (this->*transition)(); });
}

kj::Promise<void> Sandbox::InTurn(std::function<Task<void>()> transition) {
  const auto run = std::make_shared<decltype(transition)>(std::move(transition));
  auto done =
      last_transition_.then([run] { return (*run)().Promise().attach(kj::cp(run)); }).fork();
  const auto settled = [&done] { return done.addBranch().catch_([](kj::Exception&&) {}); };
  last_transition_ = settled();
  parts_.loop.Detach(settled().attach(shared_from_this()));
  return done.addBranch();
}

Task<void> Sandbox::DoCreateDisk(Origin origin) {
  state_ = State::STARTING;
  KJ_DEFER(state_ = State::STOPPED);
  const bool was_removed = std::exchange(removed_, true);  // Half a disk is never started.
  auto create = [&disks = parts_.disks.files(), id = id(), bytes = spec_.disk_bytes] {
    disks.Create(id, bytes);
  };
  auto made = origin.make_disk ? origin.make_disk(*this) : parts_.loop.OnThread(std::move(create));
  co_await made;
  if (origin.furnish && clone_abandoned_) Fail(kCloneAbandoned);
  if (origin.furnish) co_await cloning_.wrap(origin.furnish(*this));
  removed_ = was_removed;
  is_blank_ = !origin.make_disk && !origin.furnish;
}

Task<void> Sandbox::DoStart() {
  KJ_DEFER(if (pooled_.get() != nullptr) std::exchange(pooled_, nullptr)->Kill());
  if (removed_) RefuseAsNotRunning();
  if (has_processes()) co_return;
  const bool is_first = std::exchange(is_new_, false);
  if (!is_first) {
    RefuseLapsedLimits(parts_.jails, grants_.config, spec_);
    hooks_.admit(*this);
  }
  installer_.ForgetFailure();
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
  const auto plan = [this] {
    jail::JailRequest request = parts_.jails.Plan(id(), spec_, tenant());
    request.tree.set_second_home(spec_.has_harness());
    if (!identity_.ephemeral) request.tree.set_listen_path(parts_.jails.InitSocket(id()));
    return request;
  };
  auto launched =
      identity_.ephemeral ? parts_.jails.jailer().Launch(plan()) : disk_.LaunchOn(plan).Promise();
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
  installer_.ForgetFailure();
  if (spec_.network.kind != network.kind) next_tool_host_ = nullptr;
  if (failure.empty()) {
    RecordSpec();
    if (!identity_.ephemeral) co_await parts_.store.database().Sync(parts_.loop);
    co_return;
  }
  if (has_processes()) co_await link_.Arrange(*jail_);
  Fail(failure);
}

// A full disk must not keep a network from being closed.
void Sandbox::RecordSpec() {
  try {
    parts_.disks.space().Balance();
    if (!identity_.ephemeral) parts_.store.ChangeSandbox(id(), SerializeSpec(spec_));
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
  auto with_root = [&] { return work(std::move(root)); };
  co_await WithProcessesStill(*jail, with_root);
}

Task<void> Sandbox::WithProcessesStill(jail::Jail& jail, std::function<kj::Promise<void>()> work) {
  const auto guard = state_ == State::PAUSED ? nullptr : parts_.jails.jailer().ResumeIfWeDie(jail);
  KJ_DEFER(if (state_ != State::PAUSED) jail.Resume());
  co_await jail.Pause();
  auto done = work();
  co_await done;
}

Task<void> Sandbox::SwitchDisk(DraftDisk& other, std::string reason, std::function<void()> record) {
  const bool restarts = has_processes();
  asleep_ |= restarts;  // Calls wait for it.
  co_await EndProcesses("restore");
  parts_.store.database().Transact(Database::Commit::kWritten, [&] {
    record();
    parts_.store.ChangeDisk(id(), other.name());
  });
  other.Keep();
  disk_.SwitchTo(other.name());
  co_await parts_.store.database().Sync(parts_.loop);
  Announce("restored", reason);
  try {
    if (restarts) co_await DoStart();
  } catch (...) {
    Fail("its files are restored, but it did not start: " + CurrentFailure());
  }
}

Task<void> Sandbox::DoWake() {
  if (asleep_) co_await DoStart();
  if (state_ != State::RUNNING) RefuseAsNotRunning();
}

// No call sees half a checkout. After a failure too the jail is attached, for Remove to end it.
Task<void> Sandbox::CloneHarnessAndAttach(kj::Own<jail::Jail> jail) {
  KJ_DEFER(Attach(kj::mv(jail)));
  if (clone_abandoned_) Fail(kCloneAbandoned);
  co_await cloning_.wrap(git::CloneHarness(parts_.mirrors, *this, *jail).Promise());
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
  if (waits_for_space()) Want("paused");
  waits_for_space_ = false;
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

void Sandbox::PauseForSpace() {
  if (state_ != State::RUNNING) return;
  log::Warning("pausing sandbox ", name(), ", which writes while the node's store is nearly full");
  state_ = State::PAUSED;
  waits_for_space_ = true;
  awaiting_idleness_ = nullptr;
  Announce("paused", "store");
  auto try_again = [self = shared_from_this()](kj::Exception&&) {
    if (!self->waits_for_space()) return;
    self->state_ = State::RUNNING;
    self->waits_for_space_ = false;
    self->Want("running");
  };
  parts_.loop.Detach(jail_->Pause().Promise().attach(kj::addRef(*jail_)).catch_(kj::mv(try_again)));
  Want("full");
}

kj::Promise<void> Sandbox::ResumeWithSpace() { return InTurn(&Sandbox::DoResumeWithSpace); }

Task<void> Sandbox::DoResumeWithSpace() {
  if (waits_for_space()) co_await DoResume();
}

Task<void> Sandbox::DoResume() {
  if (state_ != State::PAUSED) co_return co_await DoWake();
  if (waits_for_space_) parts_.disks.space().RequireReserve();
  waits_for_space_ = false;
  Want("running");
  jail_->Resume();
  state_ = State::RUNNING;
  WatchForIdleness();
  PrepareToolHost();
  Announce("resumed");
}

Task<void> Sandbox::EndProcesses(const char* reason) {
  if (!has_processes()) co_return;
  const bool may_write = !removed_ && !waits_for_space();
  Halt();
  if (identity_.ephemeral && !spec_.network.is_routed()) parts_.jails.remains().Hold(jail_->pid());
  if (!may_write) jail_->Kill();
  co_await jail_->Stop();
  if (spec_.network.is_routed()) co_await parts_.egress.router().Settled();
  state_ = State::STOPPED;
  jail_ = nullptr;
  if (identity_.ephemeral) co_return;
  if (removed_) co_return;
  auto unlink = [socket = parts_.jails.InitSocket(id())] { std::filesystem::remove(socket); };
  co_await parts_.loop.OnThread(std::move(unlink));
  co_await disk_.AwaitUnmount();
  Announce("stopped", reason);
}

Task<void> Sandbox::DoRemove() {
  removed_ = true;
  asleep_ = false;
  co_await EndProcesses("asked");
  if (identity_.ephemeral) co_return;
  auto unlink = [socket = parts_.jails.InitSocket(id())] { std::filesystem::remove(socket); };
  co_await parts_.loop.OnThread(std::move(unlink));
  co_await parts_.store.database().Sync(parts_.loop);  // No power failure brings its record back.
  co_await disk_.Remove();
  parts_.store.DeleteSandbox(id());
}

void Sandbox::Halt() {
  state_ = State::STOPPING;
  next_tool_host_ = nullptr;
  awaiting_idleness_ = nullptr;
  waits_for_space_ = false;
  disk_.Release();
  hooks_.on_halt(*this);
}

// A full disk must not keep a sandbox from being stopped.
void Sandbox::Want(const char* wanted) {
  try {
    if (!identity_.ephemeral) parts_.store.WantSandbox(id(), wanted);
  } catch (...) {
    log::Error("cannot record that sandbox ", name(), " is ", wanted, ": ", CurrentFailure());
  }
}

void Sandbox::Announce(const std::string& what, const std::string& reason) {
  if (identity_.spare) return;
  std::string labels = "{}";
  for (const auto& [key, value] : spec_.labels)
    labels = WithMember(std::move(labels), key, EncodeJsonString(value));
  std::string event = ObjectText({{"type", EncodeJsonString("sandbox." + what)},
                                  {"id", EncodeJsonString(id())},
                                  {"labels", labels}});
  if (!reason.empty()) event = WithMember(std::move(event), "reason", EncodeJsonString(reason));
  parts_.events.Add(name(), std::move(event));
}

jail::Jail& Sandbox::jail() {
  if (!has_processes()) RefuseAsNotRunning();
  return *jail_;
}

void Sandbox::RefuseAsNotRunning() const {
  const std::string subject = "sandbox " + Quoted(name());
  if (removed_) Fail(subject + " has been removed");
  if (waits_for_space()) {
    FailForNow(subject +
               " is paused until the node's store has room again, so that none of its "
               "writes is lost. Remove sandboxes or checkpoints, or stop and start it to delete "
               "its files.");
  }
  if (state_ == State::PAUSED) {
    Fail(subject + " is paused. Resume it: splox-node sandbox resume " + name());
  }
  Fail(subject + " is not running. Start it: splox-node sandbox start " + name());
}

Variables Sandbox::PlainVariables() const {
  Variables all = spec_.env;
  all.merge(link_.Settings());
  all.merge(VariablesOf(parts_.images.Get(spec_.image_id)));
  return all;
}

const Variables& Sandbox::variables() {
  if (variables_) return *variables_;
  Variables all = PlainVariables();
  if (spec_.has_harness()) all.emplace("SPLOX_HARNESS_DIR", jail::InHome("harness"));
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
      *jail_, Environment(false, variables(), {}), RandomId(16),
      std::bind_front(&Installer::Apply, &installer_));
}

// Without a waiting tool host, a run has taken it, and updates them before each of its calls.
kj::Promise<void> Sandbox::UpdateSkills() {
  if (!next_tool_host_) return kj::READY_NOW;
  return next_tool_host_->UpdateSkills();
}

Task<void> Sandbox::ScanHarness() {
  std::unique_ptr<toolhost::ToolHost> host = TakeToolHost();  // A stop would destroy the member.
  if (!host) RefuseAsNotRunning();
  const ToolResult scanned =
      co_await host->Rescan(grants_.config.tool_timeout, toolhost::ToolHost::Use::kIdle);
  if (!scanned.ok()) Fail(scanned.text);
  if (has_processes()) next_tool_host_ = std::move(host);
}

std::unique_ptr<toolhost::ToolHost> Sandbox::TakeToolHost() {
  PrepareToolHost();
  return std::move(next_tool_host_);
}

}  // namespace splox

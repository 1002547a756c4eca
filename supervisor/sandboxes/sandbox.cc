#include "supervisor/sandboxes/sandbox.h"

#include "jail/layout.h"
#include "rpc/log.h"
#include "supervisor/git/exchange.h"
#include "supervisor/names.h"
#include "supervisor/sandboxes/environment.h"
#include "supervisor/sandboxes/shortfalls.h"

namespace splox {

constexpr char kCloneAbandoned[] = "the sandbox was stopped while its harness was being cloned";

Sandbox::Sandbox(Site& site, Identity identity, Spec spec, std::function<void(Sandbox&)> on_halt)
    : site_(site),
      identity_(std::move(identity)),
      spec_(std::move(spec)),
      on_halt_(std::move(on_halt)) {}

void Sandbox::Attach(kj::Own<jail::Jail> jail) {
  jail_ = kj::mv(jail);
  state_ = State::RUNNING;
  watching_ = jail_->WhenEnded()
                  .then([this] {
                    if (state_ != State::RUNNING) return;
                    log::Warning("sandbox ", name(), " stopped by itself: its pid 1 was killed");
                    Halt();
                    state_ = State::STOPPED;
                    jail_ = nullptr;
                  })
                  .eagerlyEvaluate(nullptr);
}

kj::Promise<void> Sandbox::CreateDisk() { return InTurn(&Sandbox::DoCreateDisk); }
kj::Promise<void> Sandbox::Start() { return InTurn(&Sandbox::DoStart); }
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
  auto done =
      last_transition_.then([this, transition] { return (this->*transition)().Promise(); }).fork();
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
  if (removed_) Fail("sandbox " + Quoted(name()) + " has been removed");
  if (state_ == State::RUNNING) co_return;
  if (!identity_.ephemeral) RefuseLapsedLimits(site_, spec_);
  variables_.reset();
  variables();  // A secret that cannot be read refuses the start.
  state_ = State::STARTING;
  KJ_DEFER(if (state_ == State::STARTING) state_ = State::STOPPED);
  jail::JailRequest request = site_.PlanJail(id(), spec_);
  if (!identity_.ephemeral) {
    auto open = [&disks = site_.disks, id = id()] { return disks.OpenExclusively(id); };
    request.disk = co_await site_.loop.ComputeOnThread<Fd>(std::move(open));
    request.tree.set_listen_path(site_.InitSocket(id()));
  }
  auto launched = site_.jailer.Launch(std::move(request));
  auto jail = co_await launched;
  if (std::exchange(is_blank_, false) && !spec_.harness_git.url.empty()) {
    co_await CloneHarnessAndAttach(kj::mv(jail));
  } else {
    Attach(kj::mv(jail));
  }
  PrepareToolHost();
}

// No call sees half a checkout. After a failure too the jail is attached, for Remove to end it.
Task<void> Sandbox::CloneHarnessAndAttach(kj::Own<jail::Jail> jail) {
  KJ_DEFER(Attach(kj::mv(jail)));
  if (clone_abandoned_) Fail(kCloneAbandoned);
  co_await cloning_.wrap(git::CloneHarness(site_, spec_, *jail).Promise());
}

Task<void> Sandbox::DoStop() {
  if (state_ != State::RUNNING) co_return;
  Halt();
  if (removed_) jail_->Kill();
  co_await jail_->Stop();
  state_ = State::STOPPED;
  jail_ = nullptr;
  if (identity_.ephemeral) co_return;
  std::filesystem::remove(site_.InitSocket(id()));
  // The disk can be had again once it has been written out and unmounted.
  auto await_unmount = [&disks = site_.disks, id = id()] { disks.OpenExclusively(id); };
  if (!removed_) co_await site_.loop.OnThread(std::move(await_unmount));
}

Task<void> Sandbox::DoRemove() {
  removed_ = true;
  co_await DoStop();
  if (identity_.ephemeral) co_return;
  std::filesystem::remove(site_.InitSocket(id()));
  auto remove_disk = [&disks = site_.disks, id = id()] { disks.Remove(id); };
  co_await site_.loop.OnThread(std::move(remove_disk));
  site_.store.DeleteSandbox(id());
}

void Sandbox::Halt() {
  state_ = State::STOPPING;
  next_tool_host_ = nullptr;
  on_halt_(*this);
}

jail::Jail& Sandbox::jail() {
  if (state_ == State::RUNNING) return *jail_;
  if (removed_) Fail("sandbox " + Quoted(name()) + " has been removed");
  Fail("sandbox " + Quoted(name()) + " is not running. Start it: splox-node sandbox start " +
       name());
}

const Variables& Sandbox::variables() {
  if (variables_) return *variables_;
  Variables all = spec_.env;
  for (const std::string& key : spec_.secrets) all[key] = site_.secrets.Read(key);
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
  if (!spec_.has_harness() || next_tool_host_ || state_ != State::RUNNING) return;
  next_tool_host_ = std::make_unique<toolhost::ToolHost>(
      *jail_, Environment(false, variables(), {}), RandomId(16));
}

std::unique_ptr<toolhost::ToolHost> Sandbox::TakeToolHost() {
  PrepareToolHost();
  return std::move(next_tool_host_);
}

}  // namespace splox

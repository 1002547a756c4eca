#include "supervisor/sandboxes/freezer.h"

#include <utility>

#include "base/log.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

kj::Promise<void> SandboxFreezer::Pause() {
  return parts_.turns.Run([this] { return DoPause(); });
}

kj::Promise<void> SandboxFreezer::PauseAgain() {
  is_announced_ = true;
  return Pause();
}

kj::Promise<void> SandboxFreezer::Resume() {
  return parts_.turns.Run([this] { return DoResume(); });
}

kj::Promise<void> SandboxFreezer::ResumeWithSpace() {
  return parts_.turns.Run([this] { return DoResumeWithSpace(); });
}

kj::Promise<void> SandboxFreezer::WhileFrozen(std::function<kj::Promise<void>(Fd)> work) {
  return parts_.turns.Run([this, work = std::move(work)] { return DoWhileFrozen(work); });
}

Task<void> SandboxFreezer::DoPause() {
  SandboxState& state = parts_.state;
  if (state.waits_for_space()) {
    sandbox_.recorder().Want("paused");
    state.Apply(SandboxState::Event::kPause);
  }
  if (state.sleeps_frozen()) {
    state.set_asleep(false);
    sandbox_.recorder().Want("paused");
    sandbox_.recorder().Announce("paused");
  }
  if (state.is_paused()) co_return;
  if (sandbox_.identity().ephemeral) Fail("only a named sandbox can be paused.");
  if (!state.is_running()) state.RefuseAsNotRunning(sandbox_.name());
  auto held = sandbox_.Hold();
  auto jail = kj::addRef(sandbox_.jail());
  co_await jail->Pause();
  if (!state.is_running()) state.RefuseAsNotRunning(sandbox_.name());
  state.Apply(SandboxState::Event::kPause);
  parts_.idle.Stop();
  sandbox_.recorder().Want("paused");
  if (!std::exchange(is_announced_, false)) sandbox_.recorder().Announce("paused");
}

void SandboxFreezer::PauseForSpace() {
  if (!parts_.state.is_running()) return;
  log::Warning("pausing sandbox ", sandbox_.name(),
               ", which writes while the node's store is nearly full");
  parts_.state.Apply(SandboxState::Event::kPauseForSpace);
  parts_.idle.Stop();
  sandbox_.recorder().Announce("paused", "store");
  auto undo = [this, sandbox = sandbox_.shared_from_this()](kj::Exception&&) {
    if (!parts_.state.waits_for_space()) return;
    parts_.state.Apply(SandboxState::Event::kResume);
    sandbox->recorder().Want("running");
  };
  jail::Jail& jail = sandbox_.jail();
  parts_.loop.Detach(jail.Pause().Promise().attach(kj::addRef(jail)).catch_(kj::mv(undo)));
  sandbox_.recorder().Want("full");
}

Task<void> SandboxFreezer::DoResumeWithSpace() {
  if (parts_.state.waits_for_space()) co_await DoResume();
}

Task<void> SandboxFreezer::DoResume() {
  SandboxState& state = parts_.state;
  if (!state.is_paused()) co_return co_await parts_.wake();
  if (state.waits_for_space()) {
    parts_.space.RequireReserve();
    state.Apply(SandboxState::Event::kPause);  // If thawing fails, the node does not try again.
  }
  sandbox_.recorder().Want("running");
  Thaw();
}

// The record still says "running", so the next supervisor thaws the sandbox until it is idle again.
Task<void> SandboxFreezer::Sleep() {
  SandboxState& state = parts_.state;
  auto jail = kj::addRef(sandbox_.jail());
  co_await jail->Pause();
  if (!state.is_running()) co_return;
  state.Apply(SandboxState::Event::kPause);
  state.set_asleep(true);
  sandbox_.recorder().Announce("paused", "idle");
  // A call may have begun while the processes came to a halt.
  if (!parts_.idle.IsIdle(sandbox_.spec().idle_seconds)) Thaw();
}

void SandboxFreezer::WakeIfFrozen() {
  if (parts_.state.sleeps_frozen()) Thaw();
}

void SandboxFreezer::Thaw() {
  sandbox_.jail().Resume();
  parts_.state.Apply(SandboxState::Event::kResume);
  parts_.state.set_asleep(false);
  parts_.idle.Start(sandbox_.jail(), sandbox_.spec().idle_seconds);
  sandbox_.tool_host().Prepare();
  sandbox_.recorder().Announce("resumed");
}

Task<void> SandboxFreezer::DoWhileFrozen(std::function<kj::Promise<void>(Fd)> work) {
  co_await parts_.wake();
  auto held = sandbox_.Hold();
  auto jail = kj::addRef(sandbox_.jail());
  jail::InitRequest request;
  request.set_hand_over_root(true);
  Fd root = co_await jail->AskToHandOver(std::move(request));
  auto with_root = [&] { return work(std::move(root)); };
  co_await WithProcessesStill(*jail, with_root);
}

Task<void> SandboxFreezer::WithProcessesStill(jail::Jail& jail,
                                              std::function<kj::Promise<void>()> work) {
  const auto guard = parts_.state.is_paused() ? nullptr : parts_.jailer.ResumeIfWeDie(jail);
  KJ_DEFER(if (!parts_.state.is_paused()) jail.Resume());
  co_await jail.Pause();
  auto done = work();
  co_await done;
}

}  // namespace splox

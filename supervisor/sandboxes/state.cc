#include "supervisor/sandboxes/state.h"

#include <algorithm>

#include "base/errors.h"
#include "base/wording.h"

namespace splox {
namespace {

struct SandboxTransition {
  SandboxState::Phase from;
  SandboxState::Event event;
  SandboxState::Phase to;
};

const SandboxTransition* FindTransition(SandboxState::Phase from, SandboxState::Event event) {
  using enum SandboxState::Phase;
  using enum SandboxState::Event;
  // clang-format off
  static constexpr SandboxTransition kTransitions[] = {
      {kStopped,        kBeginStart,     kStarting},
      {kStopped,        kAttach,         kRunning},  // A pooled or adopted jail runs already.
      {kStarting,       kAttach,         kRunning},
      {kStarting,       kEndWithoutJail, kStopped},
      {kRunning,        kPause,          kPaused},
      {kRunning,        kPauseForSpace,  kPausedForSpace},
      {kRunning,        kBeginStop,      kStopping},
      {kPaused,         kResume,         kRunning},
      {kPaused,         kBeginStop,      kStopping},
      {kPausedForSpace, kPause,          kPaused},  // From now on only a client resumes it.
      {kPausedForSpace, kResume,         kRunning},
      {kPausedForSpace, kBeginStop,      kStopping},
      {kStopping,       kFinishStop,     kStopped},
      {kStopping,       kBeginStart,     kStarting},  // The stop before this start failed midway.
  };
  // clang-format on
  const auto* row = std::ranges::find_if(kTransitions, [&](const SandboxTransition& transition) {
    return transition.from == from && transition.event == event;
  });
  return row == std::end(kTransitions) ? nullptr : row;
}

}  // namespace

void SandboxState::Apply(Event event) {
  const SandboxTransition* transition = FindTransition(phase_, event);
  if (transition == nullptr) {
    Fail("a sandbox in phase " + std::to_string(static_cast<int>(phase_)) +
         " has no transition for event " + std::to_string(static_cast<int>(event)) +
         ". This is a bug in splox-node.");
  }
  phase_ = transition->to;
  if (event == Event::kAttach) is_new_ = asleep_ = false;
}

rpc::SandboxInfo::State SandboxState::reported() const {
  using Reported = rpc::SandboxInfo::State;
  if (is_running()) return Reported::RUNNING;
  if (is_paused()) return Reported::PAUSED;
  if (phase_ == Phase::kStarting) return Reported::STARTING;
  return phase_ == Phase::kStopping ? Reported::STOPPING : Reported::STOPPED;
}

void SandboxState::RefuseAsNotRunning(const std::string& name) const {
  const std::string subject = "sandbox " + Quoted(name);
  if (removed_) Fail(subject + " has been removed");
  if (waits_for_space()) {
    FailForNow(subject +
               " is paused until the node's store has room again, so that none of its "
               "writes is lost. Remove sandboxes or checkpoints, or stop and start it to delete "
               "its files.");
  }
  if (is_paused()) Fail(subject + " is paused. Resume it: splox-node sandbox resume " + name);
  Fail(subject + " is not running. Start it: splox-node sandbox start " + name);
}

}  // namespace splox

// The states of a sandbox, and the table of the transitions between them. This class only keeps
// the books: it touches no process, file or database.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "rpc/node.capnp.h"

namespace splox {

class SandboxState {
 public:
  enum class Phase : uint8_t {
    kStopped,
    kStarting,
    kRunning,
    kPaused,
    kPausedForSpace,  // The node paused it, and resumes it once the store has room.
    kStopping,
  };

  enum class Event : uint8_t {
    kBeginStart,      // The sandbox's disk or its jail is about to be built.
    kEndWithoutJail,  // That work is over, and has left no processes.
    kAttach,          // The sandbox has got a jail: a new, a pooled or an adopted one.
    kPause,
    kPauseForSpace,
    kResume,
    kBeginStop,  // The sandbox's processes are about to end, or have died.
    kFinishStop,
  };

  // Follows the table in state.cc. If that has no row for `event` in the current phase, this fails
  // and changes nothing.
  void Apply(Event event);

  Phase phase() const { return phase_; }

  // The phase as clients see it. They have one name for both kinds of pause.
  rpc::SandboxInfo::State reported() const;

  bool is_running() const { return phase_ == Phase::kRunning; }
  bool is_paused() const { return phase_ == Phase::kPaused || waits_for_space(); }
  bool waits_for_space() const { return phase_ == Phase::kPausedForSpace; }
  bool has_processes() const { return is_running() || is_paused(); }

  // Whether the sandbox counts against the capacity. A new one counts from its admission on.
  bool takes_room() const { return phase_ != Phase::kStopped || (is_new_ && !removed_); }

  // Ends the time in which the sandbox is new. Returns whether it was new until now.
  bool EndBeingNew() { return std::exchange(is_new_, false); }

  // The next call wakes a sandbox that is asleep. It is stopped or stopping, or else it is paused.
  bool asleep() const { return asleep_; }
  bool sleeps_frozen() const { return asleep_ && phase_ == Phase::kPaused; }
  void set_asleep(bool asleep) { asleep_ = asleep; }

  // A removed sandbox is never started.
  bool removed() const { return removed_; }
  void set_removed(bool removed) { removed_ = removed; }

  // Fails with an error that says why the sandbox `name` cannot serve a call, and what to do.
  [[noreturn]] void RefuseAsNotRunning(const std::string& name) const;

 private:
  Phase phase_ = Phase::kStopped;
  bool is_new_ = true;
  bool asleep_ = false;
  bool removed_ = false;
};

}  // namespace splox

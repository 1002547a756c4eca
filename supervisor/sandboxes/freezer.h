// Pauses and resumes the processes of one sandbox: at a client's request, because the store is
// nearly full, or for the moment in which the node copies the sandbox's files.
#pragma once

#include <functional>

#include "jail/host/jailer.h"
#include "supervisor/sandboxes/idle_watch.h"
#include "supervisor/sandboxes/state.h"
#include "supervisor/sandboxes/turns.h"
#include "supervisor/store/space.h"

namespace splox {

class SandboxFreezer {
 public:
  struct Parts {
    EventLoop& loop;
    jail::Jailer& jailer;
    Space& space;
    SandboxState& state;
    Turns& turns;
    IdleWatch& idle;

    // Starts the sandbox if it is asleep, and fails unless it then runs. It is called in a turn.
    std::function<Task<void>()> wake;
  };

  SandboxFreezer(Parts parts, Sandbox& sandbox) : parts_(std::move(parts)), sandbox_(sandbox) {}

  kj::Promise<void> Pause();
  kj::Promise<void> Resume();

  // Pauses an adopted sandbox whose pause the last supervisor has already announced.
  kj::Promise<void> PauseAgain();

  // Pauses the sandbox at once, without waiting for a turn.
  void PauseForSpace();

  // Undoes PauseForSpace(), unless a client has paused the sandbox since.
  kj::Promise<void> ResumeWithSpace();

  // Puts a running sandbox to sleep with its processes, and wakes it. Call these only in a turn.
  Task<void> Sleep();
  void WakeIfFrozen();

  // Takes a turn, and in it gives `work` the sandbox's root while its processes are frozen.
  kj::Promise<void> WhileFrozen(std::function<kj::Promise<void>(Fd root)> work);

  // Freezes the processes for the time of `work`. Call this only in a turn.
  Task<void> WithProcessesStill(jail::Jail& jail, std::function<kj::Promise<void>()> work);

 private:
  Task<void> DoPause();
  Task<void> DoResume();
  void Thaw();
  Task<void> DoResumeWithSpace();
  Task<void> DoWhileFrozen(std::function<kj::Promise<void>(Fd)> work);

  const Parts parts_;
  Sandbox& sandbox_;
  bool is_announced_ = false;  // Clients have heard of the coming pause already.
};

}  // namespace splox

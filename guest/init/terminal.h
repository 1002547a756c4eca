// Runs a command on a pseudo-terminal, and relays the terminal to and from pipes.
#pragma once

#include <poll.h>

#include <array>
#include <chrono>
#include <string>

#include "base/errors.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// A new terminal of the size that `exec` gives, which belongs to that command's user.
struct PseudoTerminal {
  explicit PseudoTerminal(const Exec& exec);

  void Resize(const TerminalSize& size) const;

  Fd master;  // Non-blocking.
  Fd device;  // Kept open, or the master would report a hang-up whenever the command closes it.
};

// A command's pseudo-terminal, relayed to and from two pipes. Destroying it hangs up.
class Terminal {
 public:
  using Events = std::array<pollfd, 2>;

  // Without `keyboard`, nothing is ever typed.
  Terminal(const Exec& exec, Fd keyboard, Fd screen);

  // The descriptor to use as the command's standard streams.
  int device() const { return pty_.device; }

  void Resize(const TerminalSize& size) { pty_.Resize(size); }

  // What to poll for, and for how long at most, before the next Relay.
  Events Wanted() const;
  int poll_timeout_ms() const;

  // Moves what can be moved without blocking.
  void Relay();

  // Passes on what the command wrote before it ended. Returns false if `interruption` became
  // readable first; Drain can then be called again.
  bool Drain(int interruption);

 private:
  // One direction of the relay. It reads again only when it has written everything, so a slow
  // reader slows the writer.
  struct Flow {
    // Returns the count that was read: 0 at the end, and negative if there was nothing to do.
    ssize_t Step();
    pollfd Wanted() const;

    int from;
    int to;
    std::string held;
  };

  void TypeEndOfInput();

  Fd keyboard_;
  Fd screen_;
  PseudoTerminal pty_;
  Flow typed_;
  Flow shown_;
  bool input_ended_ = false;
  std::chrono::steady_clock::time_point next_end_of_input_;
};

}  // namespace splox::jail

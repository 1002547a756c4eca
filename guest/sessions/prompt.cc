#include "guest/sessions/prompt.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "jail/process_table.h"

namespace splox::jail {
namespace {

constexpr std::chrono::seconds kLongSilence(1);

bool IsReadable(int fd) {
  pollfd state{fd, POLLIN};
  return poll(&state, 1, 0) > 0;
}

// The kernel lets only one process at a time read a terminal. So a non-blocking read of zero bytes
// fails exactly when another process is waiting in a read.
bool HasWaitingReader(const PseudoTerminal& terminal) {
  const Fd own(ioctl(terminal.master, TIOCGPTPEER, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  char none;
  return read(own, &none, 0) < 0 && errno == EAGAIN;
}

// On a busy machine, a program that has work to do can be silent for long.
bool IsForegroundBusy(const PseudoTerminal& terminal) {
  const pid_t foreground = tcgetpgrp(terminal.master), leader = tcgetsid(terminal.master);
  ProcessTable processes = ProcessesByParent();
  return std::ranges::any_of(TakeDescendants(processes, getpid()), [&](const Process& process) {
    return (process.group == foreground || process.pid == leader) &&
           (process.state == 'R' || process.state == 'D');
  });
}

}  // namespace

bool TakesLines(const PseudoTerminal& terminal) {
  termios settings;
  return tcgetattr(terminal.master, &settings) == 0 && (settings.c_lflag & ICANON) != 0;
}

bool AwaitsInput(const PseudoTerminal& terminal, std::chrono::steady_clock::duration silence,
                 char last) {
  if (silence < kShortSilence || IsReadable(terminal.device)) return false;
  const bool takes_lines = TakesLines(terminal), shows_prompt = last != '\n' && last != '\r';
  // A program that takes single keys, such as ssh, may be reading while its work goes on elsewhere,
  // so for it a prompt is the evidence.
  const bool is_sure = takes_lines ? HasWaitingReader(terminal) : shows_prompt;
  const bool is_likely = !takes_lines || shows_prompt;
  if (!is_sure && !(is_likely && silence >= kLongSilence)) return false;
  return !IsForegroundBusy(terminal) && !IsReadable(terminal.master);
}

}  // namespace splox::jail

#include "guest/sudo/relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>

#include "base/descriptors.h"
#include "guest/init/terminal.h"
#include "jail/protocol/framing.h"

namespace splox::jail {
namespace {

constexpr int kRelayedSignals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGALRM,
                                   SIGUSR1, SIGUSR2, SIGTSTP, SIGWINCH};

bool IsOwnTerminal(int fd) { return tcgetsid(fd) == getsid(0); }

TerminalSize SizeOfOwnTerminal() {
  winsize window{};
  ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
  TerminalSize size;
  size.set_rows(window.ws_row);
  size.set_columns(window.ws_col);
  return size;
}

// A signal that is ignored, as under nohup, stays ignored.
Fd WatchRelayedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kRelayedSignals) {
    struct sigaction action;
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return CheckFd(signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals");
}

class SudoRelay {
 public:
  SudoRelay(int keeper, bool on_terminal) : keeper_(keeper) {
    if (on_terminal) OpenTerminal();
    std::vector<int> streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    for (int& stream : streams) {
      if (terminal_ && IsOwnTerminal(stream)) stream = terminal_->device();
    }
    SendFrame(keeper_, WorkerRequest(), streams);
  }

  ~SudoRelay() noexcept {
    if (terminal_) tcsetattr(STDIN_FILENO, TCSADRAIN, &settings_);
  }

  int Wait() {
    for (;;) {
      std::vector<pollfd> events{{keeper_, POLLIN}, {signals_, POLLIN}};
      if (terminal_) std::ranges::copy(terminal_->Wanted(), std::back_inserter(events));
      poll(events.data(), events.size(), terminal_ ? terminal_->poll_timeout_ms() : -1);
      if (events[0].revents != 0) return TakeStatus();
      if (events[1].revents != 0) PassOnSignal();
      if (terminal_) terminal_->Relay();
    }
  }

 private:
  void OpenTerminal() {
    Check(tcgetattr(STDIN_FILENO, &settings_), "read the terminal's settings");
    Exec exec;
    exec.set_root(true);
    *exec.mutable_terminal() = SizeOfOwnTerminal();
    // Opened anew, so that the caller's descriptors stay blocking.
    terminal_.emplace(exec, Open("/dev/tty", O_RDONLY), Open("/dev/tty", O_WRONLY));
    tcsetattr(terminal_->device(), TCSANOW, &settings_);
    termios raw = settings_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }

  void PassOnSignal() {
    signalfd_siginfo arrived;
    if (read(signals_, &arrived, sizeof arrived) < 0) return;
    const int number = static_cast<int>(arrived.ssi_signo);
    if (number == SIGWINCH && terminal_) {
      terminal_->Resize(SizeOfOwnTerminal());
    } else if (number == SIGTSTP) {
      // Sends SIGSTOP, because the kernel would ignore SIGTSTP for the command, which has no shell
      // above it.
      Signal(SIGSTOP);
      raise(SIGSTOP);
      Signal(SIGCONT);
    } else {
      Signal(number);
    }
  }

  void Signal(int number) const {
    WorkerRequest request;
    request.set_signal(number);
    SendFrame(keeper_, request);
  }

  int TakeStatus() {
    WorkerReply reply;
    std::vector<Fd> attached;
    if (!ReceiveFrame(keeper_, reply, attached)) {
      Fail("the process that watched over the command was killed.");
    }
    if (!reply.has_ended()) Fail(reply.not_started().message());
    if (terminal_) terminal_->Drain(signals_);
    return reply.ended().wait_status();
  }

  int keeper_;
  Fd signals_ = WatchRelayedSignals();
  termios settings_{};  // The settings of the caller's terminal.
  std::optional<Terminal> terminal_;
};

}  // namespace

bool IsInteractive() {
  return IsOwnTerminal(STDIN_FILENO) && IsOwnTerminal(STDOUT_FILENO) &&
         tcgetpgrp(STDIN_FILENO) == getpgrp();
}

int RelayToKeeper(int keeper, bool on_terminal) { return SudoRelay(keeper, on_terminal).Wait(); }

}  // namespace splox::jail

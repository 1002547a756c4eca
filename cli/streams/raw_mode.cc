#include "cli/streams/raw_mode.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "base/errors.h"

namespace splox::cli {
namespace {

// SIGINT, SIGTERM and SIGHUP reach the event loop instead, and SIGUSR1 is KJ's own.
constexpr int kEndingSignals[] = {SIGQUIT, SIGTSTP, SIGABRT, SIGSEGV, SIGBUS,  SIGILL,
                                  SIGFPE,  SIGALRM, SIGUSR2, SIGXCPU, SIGXFSZ, SIGSYS};

// Global for the signal handler.
termios original;

void MakeRaw() {
  termios raw = original;
  cfmakeraw(&raw);
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

void Restore() { tcsetattr(STDIN_FILENO, TCSANOW, &original); }

void RestoreAndObey(int number) {
  Restore();
  struct sigaction ours {
  }, by_default{};
  sigaction(number, &by_default, &ours);
  raise(number);
  sigaction(number, &ours, nullptr);  // The signal only stopped us, and we have been continued.
  MakeRaw();
}

void Handle(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER | SA_RESTART;
  for (const int number : kEndingSignals) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
}

}  // namespace

RawMode::RawMode() {
  if (tcgetattr(STDIN_FILENO, &original) < 0) FailWithErrno("use the terminal");
  Handle(RestoreAndObey);
  MakeRaw();
}

RawMode::~RawMode() {
  Restore();
  Handle(SIG_DFL);
}

void MeasureTerminal(rpc::TerminalSize::Builder size) {
  winsize found{24, 80};
  for (const int fd : {STDERR_FILENO, STDOUT_FILENO, STDIN_FILENO}) {
    if (winsize each{}; ioctl(fd, TIOCGWINSZ, &each) == 0 && each.ws_col > 0) found = each;
  }
  size.setRows(found.ws_row);
  size.setColumns(found.ws_col);
}

}  // namespace splox::cli

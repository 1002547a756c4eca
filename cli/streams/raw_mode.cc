#include "cli/streams/raw_mode.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/errors.h"

namespace splox::cli {
namespace {

// SIGINT reaches the event loop instead, as do SIGTERM and SIGHUP with kEverything. SIGUSR1 is KJ's
// own.
constexpr int kEndingSignals[] = {SIGQUIT, SIGTSTP, SIGABRT, SIGSEGV, SIGBUS,  SIGILL,
                                  SIGFPE,  SIGALRM, SIGUSR2, SIGXCPU, SIGXFSZ, SIGSYS};

// Global for the signal handler.
termios original;
RawMode::Extent raw_extent;

void MakeRaw() {
  termios raw = original;
  if (raw_extent == RawMode::kEverything) cfmakeraw(&raw);
  raw.c_lflag &= ~(ICANON | ECHO);
  raw.c_iflag &= ~ICRNL;
  raw.c_cc[VMIN] = 1;
  raw.c_cc[VTIME] = 0;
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
  std::vector<int> signals(std::begin(kEndingSignals), std::end(kEndingSignals));
  if (raw_extent == RawMode::kKeysOnly) signals.insert(signals.end(), {SIGTERM, SIGHUP});
  for (const int number : signals) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
}

}  // namespace

RawMode::RawMode(Extent extent) {
  raw_extent = extent;
  if (tcgetattr(STDIN_FILENO, &original) < 0) FailWithErrno("use the terminal");
  Handle(RestoreAndObey);
  MakeRaw();
}

RawMode::~RawMode() {
  Restore();
  Handle(SIG_DFL);
}

void RawMode::RestoreTerminal() { Restore(); }

void MeasureTerminal(rpc::TerminalSize::Builder size) {
  winsize found{24, 80};
  for (const int fd : {STDERR_FILENO, STDOUT_FILENO, STDIN_FILENO}) {
    if (winsize each{}; ioctl(fd, TIOCGWINSZ, &each) == 0 && each.ws_col > 0) found = each;
  }
  size.setRows(found.ws_row);
  size.setColumns(found.ws_col);
}

}  // namespace splox::cli

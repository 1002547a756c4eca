#include "guest/init/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/descriptors.h"
#include "guest/init/login.h"

namespace splox::jail {
namespace {

constexpr std::chrono::milliseconds kEndOfInputInterval(100);

// More than the kernel holds for a terminal, so only a background process can write past it.
constexpr ssize_t kMostDrainedBytes = 256 << 10;

}  // namespace

ssize_t Terminal::Flow::Step() {
  ssize_t count = -1;
  if (held.empty() && from >= 0) {
    char buffer[16 << 10];
    count = read(from, buffer, sizeof buffer);
    if (count == 0 || (count < 0 && errno != EAGAIN)) from = -1;
    held.assign(buffer, std::max<ssize_t>(count, 0));
  }
  if (!held.empty()) {
    const ssize_t written = write(to, held.data(), held.size());
    if (written >= 0 || errno != EAGAIN) held.erase(0, written < 0 ? held.size() : written);
  }
  return count;
}

pollfd Terminal::Flow::Wanted() const {
  return held.empty() ? pollfd{from, POLLIN} : pollfd{to, POLLOUT};
}

PseudoTerminal::PseudoTerminal(const Exec& exec)
    : master(open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
  if (master.get() < 0 && errno == ENOSPC)
    Fail("the sandbox can open no more terminals. End one first.");
  Check(master.get(), "open", "/dev/pts/ptmx");
  Check(unlockpt(master), "unlock a terminal");
  device = CheckFd(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal");
  if (getuid() == 0) {  // Anyone else, such as the caller of sudo, keeps the terminal.
    const Login login = ChooseLogin(exec.account(), exec.root());
    Check(fchown(device, login.uid, login.gid), "hand over a terminal");
  }
  termios settings;
  Check(tcgetattr(device, &settings), "read a terminal's settings");
  settings.c_iflag |= IUTF8;
  Check(tcsetattr(device, TCSANOW, &settings), "set up a terminal");
  Resize(exec.terminal());
}

void PseudoTerminal::Resize(const TerminalSize& size) const {
  const winsize wanted{static_cast<uint16_t>(size.rows()), static_cast<uint16_t>(size.columns())};
  ioctl(master, TIOCSWINSZ, &wanted);
}

Terminal::Terminal(const Exec& exec, Fd keyboard, Fd screen)
    : keyboard_(std::move(keyboard)),
      screen_(std::move(screen)),
      pty_(exec),
      typed_{keyboard_, pty_.master},
      shown_{pty_.master, screen_} {
  for (const int pipe : {keyboard_.get(), screen_.get()}) fcntl(pipe, F_SETFL, O_NONBLOCK);
}

Terminal::Events Terminal::Wanted() const { return {typed_.Wanted(), shown_.Wanted()}; }

int Terminal::poll_timeout_ms() const {
  return input_ended_ ? static_cast<int>(kEndOfInputInterval.count()) : -1;
}

void Terminal::Relay() {
  if (typed_.Step() == 0) input_ended_ = true;
  shown_.Step();
  if (input_ended_) TypeEndOfInput();
}

// A terminal cannot be closed for input; it only has an end-of-file key. The key is typed
// repeatedly, because one reader consumes it, and because a change of mode, such as a shell makes
// at each prompt, discards it.
void Terminal::TypeEndOfInput() {
  const auto now = std::chrono::steady_clock::now();
  pollfd unread{pty_.device, POLLIN};
  termios settings;
  if (now < next_end_of_input_ || poll(&unread, 1, 0) != 0 ||
      tcgetattr(pty_.device, &settings) < 0) {
    return;
  }
  next_end_of_input_ = now + kEndOfInputInterval;
  std::ignore = write(pty_.master, &settings.c_cc[VEOF], 1);
}

bool Terminal::Drain(int interruption) {
  for (ssize_t drained = 0;;) {
    if (!shown_.held.empty()) {
      pollfd events[] = {shown_.Wanted(), {interruption, POLLIN}};
      poll(events, std::size(events), -1);
      if (events[1].revents != 0) return false;
      shown_.Step();
    } else {
      const ssize_t count = drained < kMostDrainedBytes ? shown_.Step() : 0;
      if (count <= 0) return true;
      drained += count;
    }
  }
}

}  // namespace splox::jail

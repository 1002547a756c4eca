#include "guest/init/output_pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "guest/init/children.h"

namespace splox::jail {
namespace {

constexpr size_t kPipeBytes = 64 * 1024;

}  // namespace

Pipe MakeOutputPipe() {
  Pipe pipe = MakePipe();
  // A command can reopen its pipe and take the bytes that poll has just announced.
  Check(fcntl(pipe.read, F_SETFL, O_NONBLOCK), "make a pipe non-blocking");
  return pipe;
}

size_t ReadInto(Capture& capture, int pipe, Backlog* also) {
  char buffer[kPipeBytes];
  const size_t count = std::max<ssize_t>(0, read(pipe, buffer, sizeof buffer));
  capture.Append({buffer, count});
  if (also != nullptr) also->Append({buffer, count});
  return count;
}

void ReadRestInto(Capture& capture, int pipe) {
  int held = 0;
  ioctl(pipe, FIONREAD, &held);
  while (held > 0) {
    const size_t count = ReadInto(capture, pipe);
    if (count == 0) return;
    held -= static_cast<int>(count);
  }
}

bool Discard(int pipe) {
  char buffer[kPipeBytes];
  return read(pipe, buffer, sizeof buffer) != 0;
}

bool HasWriters(int pipe) {
  pollfd state{pipe, 0};
  return poll(&state, 1, 0) == 0;
}

void DiscardUntilClosed(std::span<Fd> pipes, int children) {
  std::vector<pollfd> events{{children, POLLIN}};
  for (const Fd& pipe : pipes) events.push_back({pipe, POLLIN});
  while (events.size() > 1) {
    if (poll(events.data(), events.size(), -1) < 0) continue;
    if (events[0].revents != 0) ReapChildren(children);
    const auto closed = [](const pollfd& event) {
      return event.revents != 0 && !Discard(event.fd);
    };
    events.erase(std::remove_if(events.begin() + 1, events.end(), closed), events.end());
  }
}

}  // namespace splox::jail

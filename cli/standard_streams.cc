#include "cli/standard_streams.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/quantities.h"
#include "base/text.h"
#include "cli/failure.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr size_t kMaxTextBytes = 32 << 20;

// After a failed read or write: waits until it is worth trying again, if it ever is.
bool AwaitRetry(int fd, short event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{fd, event};
  poll(&wanted, 1, -1);
  return true;
}

}  // namespace

void ReserveStandardDescriptors() {
  pollfd standard[] = {{STDIN_FILENO}, {STDOUT_FILENO}, {STDERR_FILENO}};
  poll(standard, std::size(standard), 0);
  for (const pollfd& each : standard) {
    if (each.revents & POLLNVAL) open("/dev/null", each.fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

ssize_t ReadSome(int fd, std::span<char> buffer) {
  for (;;) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count >= 0) return count;
    if (!AwaitRetry(fd, POLLIN)) return -errno;
  }
}

ssize_t WriteOutput(int fd, std::string_view bytes) {
  for (std::string_view left = bytes; !left.empty();) {
    const ssize_t count = write(fd, left.data(), left.size());
    if (count >= 0) {
      left.remove_prefix(count);
    } else if (!AwaitRetry(fd, POLLOUT)) {
      return -errno;
    }
  }
  return bytes.size();
}

std::string ReadInput(int fd, size_t limit) {
  std::string bytes;
  char buffer[1 << 16];
  while (bytes.size() <= limit) {
    const ssize_t count = ReadSome(fd, buffer);
    if (count < 0) ThrowInputError(-count);
    if (count == 0) break;
    bytes.append(buffer, count);
  }
  return bytes;
}

void ThrowInputError(int error) {
  throw std::system_error(error, std::generic_category(), "cannot read the input");
}

void ThrowOutputError(int error) {
  if (error == EPIPE) throw OutputClosed();
  throw std::system_error(error, std::generic_category(), "cannot write the output");
}

void Print(std::string_view text) {
  if (const ssize_t result = WriteOutput(STDOUT_FILENO, text); result < 0)
    ThrowOutputError(-result);
}

void Notify(std::string_view message) {
  WriteOutput(STDERR_FILENO, Indent("splox-node: " + Escape(message), ""));
}

std::string TextOrStdin(const std::string& argument) {
  if (argument != "-") return argument;
  const std::string bytes = ReadInput(STDIN_FILENO, kMaxTextBytes);
  if (bytes.size() > kMaxTextBytes) {
    throw std::runtime_error("standard input holds more than " + FormatSize(kMaxTextBytes) +
                             ". Give the sandbox large data as a file, with --mount or exec -i.");
  }
  std::string text = Indent(WithoutBom(bytes), "");
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace splox::cli

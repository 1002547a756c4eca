#include "base/descriptors.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace splox {

Fd Open(const std::string& path, int flags, mode_t mode) {
  return CheckFd(open(path.c_str(), flags | O_CLOEXEC, mode), "open", path);
}

Fd Duplicate(int fd) { return CheckFd(fcntl(fd, F_DUPFD_CLOEXEC, 0), "duplicate a descriptor"); }

Fd TryOpenInRoot(int root, const std::string& path, int flags) {
  const open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  for (;;) {
    const long fd = syscall(SYS_openat2, root, path.c_str(), &how, sizeof how);
    // EAGAIN: a rename anywhere on the machine raced with a "..".
    if (fd >= 0 || errno != EAGAIN) return Fd(static_cast<int>(fd));
  }
}

std::string PathOf(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

std::optional<std::string> ReadAll(int fd) {
  std::string bytes;
  char buffer[8192];
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer))) {
    if (count < 0) return std::nullopt;
    bytes.append(buffer, count);
  }
  return bytes;
}

std::optional<std::string> TryReadFile(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return std::nullopt;
  return ReadAll(file);
}

std::string ReadFile(const std::string& path) {
  auto bytes = TryReadFile(path);
  if (!bytes) FailWithErrno("read", path);
  return std::move(*bytes);
}

bool WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool TryWriteControl(const std::string& path, std::string_view value) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file.get() >= 0 && WriteAll(file, value);
}

void WriteControl(const std::string& path, std::string_view value) {
  if (!TryWriteControl(path, value)) FailWithErrno("write to", path);
}

Pipe MakePipe() {
  int ends[2];
  Check(pipe2(ends, O_CLOEXEC), "make a pipe");
  Pipe pipe{Fd(ends[0]), Fd(ends[1])};
  Check(fchmod(pipe.read, 0666), "share a pipe");
  return pipe;
}

SocketPair MakeSocketPair() {
  int ends[2];
  Check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

uint64_t NetworkOf(int socket) {
  uint64_t cookie;
  socklen_t size = sizeof cookie;
  Check(getsockopt(socket, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size),
        "identify a network namespace (the node needs Linux 6.1)");
  return cookie;
}

Fd MakeMemoryFile(const char* name, std::string_view bytes, unsigned flags) {
  Fd file = CheckFd(memfd_create(name, MFD_CLOEXEC | flags), "make a memory file for", name);
  if (!WriteAll(file, bytes)) FailWithErrno("fill the memory file for", name);
  lseek(file, 0, SEEK_SET);
  return file;
}

}  // namespace splox

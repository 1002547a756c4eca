#include "rpc/local_socket.h"

#include <fcntl.h>
#include <kj/debug.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <string>

namespace splox::rpc {
namespace {

// Calls bind or connect. A path too long for sockaddr_un goes through its directory's descriptor.
int WithAddress(decltype(connect)* call, int socket, const std::filesystem::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string name = path;
  kj::AutoCloseFd directory;
  if (name.size() >= sizeof address.sun_path) {
    directory = kj::AutoCloseFd(open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
    if (directory.get() < 0) return -1;
    name = "/proc/self/fd/" + std::to_string(directory.get()) + "/" + path.filename().string();
  }
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket, reinterpret_cast<sockaddr*>(&address), sizeof address);
}

}  // namespace

kj::AutoCloseFd ConnectLocal(const std::filesystem::path& path) {
  kj::AutoCloseFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (fd.get() >= 0 && WithAddress(connect, fd, path) == 0) return fd;
  const int error = errno;
  fd = nullptr;
  errno = error;
  return fd;
}

kj::AutoCloseFd ListenLocal(const std::filesystem::path& path, mode_t mode, gid_t group) {
  kj::AutoCloseFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  unlink(path.c_str());
  KJ_SYSCALL(WithAddress(bind, fd, path), path.c_str());
  KJ_SYSCALL(chown(path.c_str(), -1, group), path.c_str());
  KJ_SYSCALL(chmod(path.c_str(), mode), path.c_str());
  KJ_SYSCALL(listen(fd, SOMAXCONN));
  return fd;
}

}  // namespace splox::rpc

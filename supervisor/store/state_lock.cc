#include "supervisor/store/state_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.h"

namespace splox {

std::optional<Fd> LockStateDirectory(const std::filesystem::path& state_dir) {
  std::error_code error;
  const mode_t mask = umask(022);
  // Others may pass through to the socket, whose own mode decides, and may list nothing.
  if (std::filesystem::create_directories(state_dir, error)) chmod(state_dir.c_str(), 0711);
  umask(mask);
  if (error)
    Fail("cannot create the state directory " + state_dir.string() + ": " + error.message());
  struct stat status;
  Check(stat(state_dir.c_str(), &status), "examine", state_dir.native());
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    Fail("others may write to the state directory " + state_dir.string() +
         ", and could take over the node. Choose one that belongs to the node's user, and that "
         "only that user can write to.");
  }
  Fd lock = Open(state_dir / "node.lock", O_RDWR | O_CREAT, 0600);
  // Unlike an flock, this lock is not shared with a child that has yet to exec.
  struct flock whole {
    .l_type = F_WRLCK
  };
  if (fcntl(lock, F_SETLK, &whole) < 0) return std::nullopt;
  return lock;
}

}  // namespace splox

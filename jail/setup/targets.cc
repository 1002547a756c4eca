#include "jail/setup/targets.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "jail/mount_api.h"

namespace splox::jail {
namespace {

Fd OpenInRoot(int root, const std::filesystem::path& path, mode_t type) {
  const open_how how{.flags = O_PATH | O_CLOEXEC | (type == S_IFDIR ? O_DIRECTORY : 0U),
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  for (;;) {
    const long fd = syscall(SYS_openat2, root, path.c_str(), &how, sizeof how);
    // EAGAIN: a rename anywhere on the machine raced with a "..".
    if (fd >= 0 || errno != EAGAIN) return Fd(static_cast<int>(fd));
  }
}

Fd MakeInRoot(int root, const std::filesystem::path& path, mode_t type) {
  constexpr char kAction[] = "make the mount point";
  if (Fd existing = OpenInRoot(root, path, type); existing.get() >= 0) return existing;
  if (errno != ENOENT || !path.has_relative_path()) FailWithErrno(kAction, path.native());

  const Fd parent = MakeInRoot(root, path.parent_path(), S_IFDIR);
  const std::string name = path.filename();
  Check(type == S_IFDIR ? mkdirat(parent, name.c_str(), 0755)
                        : mknodat(parent, name.c_str(), S_IFREG | 0644, 0),
        kAction, path.native());
  struct stat owner;
  Check(fstat(parent, &owner), kAction, path.native());
  Check(fchownat(parent, name.c_str(), owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW), kAction,
        path.native());
  Fd made = OpenInRoot(root, path, type);
  Check(made.get(), kAction, path.native());
  return made;
}

}  // namespace

void AttachInRoot(int mount, int root, const std::string& target) {
  struct stat source;
  Check(fstat(mount, &source), "examine the mount for", target);
  const Fd point = MakeInRoot(root, target, S_ISDIR(source.st_mode) ? S_IFDIR : S_IFREG);
  try {
    Attach(mount, point, "");
  } catch (...) {
    Fail(CurrentFailure() + " (at " + target + ")");
  }
}

Fd MakeDirectoryInRoot(int root, const std::string& target) {
  return MakeInRoot(root, target, S_IFDIR);
}

}  // namespace splox::jail

#include "jail/setup/targets.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/descriptors.h"
#include "jail/mount_api.h"

namespace splox::jail {
namespace {

Fd MakeInRoot(int root, const std::filesystem::path& path, mode_t type) {
  constexpr char kAction[] = "make the mount point";
  const int flags = O_PATH | (type == S_IFDIR ? O_DIRECTORY : 0);
  if (Fd existing = TryOpenInRoot(root, path, flags); existing.get() >= 0) return existing;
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
  Fd made = TryOpenInRoot(root, path, flags);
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

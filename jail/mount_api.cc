#include "jail/mount_api.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace splox::jail {
namespace {

long SetAttributes(int mount, mount_attr attributes) {
  return syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
                 sizeof attributes);
}

}  // namespace

Fd NewFileSystem(const char* type, std::initializer_list<MountOption> options,
                 uint64_t attributes) {
  const Fd context =
      CheckFd(syscall(SYS_fsopen, type, FSOPEN_CLOEXEC), "use the file system", type);
  for (const auto& [key, value] : options) {
    const bool flag = value.empty();
    Check(syscall(SYS_fsconfig, context.get(), flag ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING, key,
                  flag ? nullptr : value.c_str(), 0),
          "set the mount option", key);
  }
  Check(syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "mount",
        type);
  return CheckFd(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, attributes), "mount", type);
}

Fd CloneMount(int directory, const std::string& path, Submounts submounts, uint64_t attributes) {
  const unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH |
                         (submounts == Submounts::kInclude ? AT_RECURSIVE : 0);
  Fd mount = CheckFd(syscall(SYS_open_tree, directory, path.c_str(), flags), "mount", path);
  if (attributes != 0) Check(SetAttributes(mount, {.attr_set = attributes}), "restrict", path);
  return mount;
}

void MakeReadOnly(int mount) {
  mount_attr attributes{.attr_set = MOUNT_ATTR_RDONLY};
  Check(syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH, &attributes, sizeof attributes),
        "make a mount read-only");
}

bool TryMapIds(int mount, int user_namespace) {
  const mount_attr attributes{.attr_set = MOUNT_ATTR_IDMAP,
                              .userns_fd = static_cast<uint64_t>(user_namespace)};
  if (SetAttributes(mount, attributes) == 0) return true;
  // EPERM: the mount is idmapped already.
  if (errno != EINVAL && errno != EPERM) FailWithErrno("map the ids of a mount");
  return false;
}

void Attach(int mount, int directory, const std::string& path) {
  Check(syscall(SYS_move_mount, mount, "", directory, path.c_str(),
                MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
        "attach a mount", path);
}

}  // namespace splox::jail

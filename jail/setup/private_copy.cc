#include "jail/setup/private_copy.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/descriptors.h"
#include "jail/mount_api.h"

namespace splox::jail {
namespace {

// An overlay would hide such mounts.
bool HasMountsBelow(const std::string& directory) {
  const std::string prefix = std::filesystem::canonical(directory) / "";
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                    endmntent);
  if (!table) return true;
  while (const mntent* entry = getmntent(table.get())) {
    if (std::string_view(entry->mnt_dir).starts_with(prefix)) return true;
  }
  return false;
}

// Makes `folder`/upper look like the source, and returns whether that worked.
bool AdoptUpper(const std::string& folder, const struct stat& source, uint32_t owner) {
  const std::string upper = folder + "/upper";
  return lchown(upper.c_str(), owner, owner) == 0 &&
         chmod(upper.c_str(), source.st_mode & ALLPERMS) == 0;
}

Fd CopyHostFile(Fd tree, const std::string& folder, const struct stat& source, uint32_t owner) {
  const std::string upper = folder + "/upper";
  std::error_code error;
  if (std::filesystem::copy_file(PathOf(tree), upper, error) && AdoptUpper(folder, source, owner)) {
    return CloneMount(AT_FDCWD, upper, Submounts::kLeave, kNoPrivileges);
  }
  unlink(upper.c_str());
  return tree;
}

Fd OverlayHostDirectory(const LaunchSpec& spec, Fd tree, const std::string& folder,
                        const struct stat& source, uint32_t owner) {
  const std::string upper = folder + "/upper", work = folder + "/work";
  // The mount points are on the stage, since Linux refuses layers that lie within each other.
  const std::string view = std::filesystem::path(folder).filename(), lower = view + "-lower";
  for (const std::string& directory : {upper, work, view, lower}) {
    if (mkdir(directory.c_str(), 0700) != 0) return tree;
  }
  if (!AdoptUpper(folder, source, owner)) return tree;
  Attach(tree, AT_FDCWD, lower);
  const std::string options = std::string(spec.one_id() ? "userxattr" : "redirect_dir=on") +
                              ",index=off,metacopy=off,xino=off,lowerdir=" + lower +
                              ",upperdir=" + upper + ",workdir=" + work;
  const bool is_mounted = syscall(SYS_mount, "overlay", view.c_str(), "overlay",
                                  MS_NOSUID | MS_NODEV | MS_NOATIME, options.c_str()) == 0;
  return CloneMount(AT_FDCWD, is_mounted ? view : lower, Submounts::kInclude, 0);
}

}  // namespace

Fd MakePrivateCopy(const LaunchSpec& spec, const std::string& source, Fd tree, uint32_t owner) {
  struct stat status;
  Check(fstat(tree, &status), "examine", source);
  const bool is_directory = S_ISDIR(status.st_mode);
  std::string folder = "disk/copy-XXXXXX";
  if ((is_directory && HasMountsBelow(source)) || mkdtemp(folder.data()) == nullptr) return tree;
  if (is_directory) return OverlayHostDirectory(spec, std::move(tree), folder, status, owner);
  return CopyHostFile(std::move(tree), folder, status, owner);
}

}  // namespace splox::jail

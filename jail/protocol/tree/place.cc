#include "jail/protocol/tree/place.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/random.h"

namespace splox::tree {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<const Fd> OpenParent(const std::string& path) {
  return std::make_shared<Fd>(
      CheckFd(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), "copy into", path));
}

}  // namespace

Place ChoosePlace(const std::string& destination, const std::string& name, bool for_directory) {
  std::error_code missing;
  if (fs::is_directory(destination, missing) || (destination.ends_with('/') && !for_directory)) {
    return {OpenParent(destination), name.empty() ? "." : name, fs::path(destination) / name};
  }
  const fs::path path = destination.substr(0, destination.find_last_not_of('/') + 1);
  // A link is refused, because it may have come with an earlier copy, or be one of the system's,
  // such as /dev/stdout.
  if (fs::is_symlink(path, missing)) {
    Fail("cannot copy to " + destination + ": it is a link. Name its target, or remove it.");
  }
  return {OpenParent(path.has_parent_path() ? path.parent_path() : "."), path.filename(), path};
}

void RequireReplaceable(const Place& place) {
  struct stat existing;
  if (fstatat(*place.parent, place.name.c_str(), &existing, AT_SYMLINK_NOFOLLOW) == 0 &&
      !S_ISREG(existing.st_mode) && !S_ISLNK(existing.st_mode)) {
    Fail("cannot replace " + place.path + ": it is " +
         (S_ISDIR(existing.st_mode) ? "a directory" : "a device, socket or FIFO"));
  }
}

Draft::Draft(Place place) : place_(std::move(place)) {
  RequireReplaceable(place_);
  name_ = ".splox-" + std::to_string(RandomNumber());
}

Draft::~Draft() {
  if (!name_.empty()) unlinkat(*place_.parent, name(), 0);
}

Fd Draft::CreateFile(mode_t mode) const {
  return CheckFd(openat(*place_.parent, name(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode),
                 "write", place_.path);
}

void Draft::Commit() {
  Check(renameat(*place_.parent, name(), *place_.parent, place_.name.c_str()), "write",
        place_.path);
  name_.clear();
}

}  // namespace splox::tree

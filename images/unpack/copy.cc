#include "images/unpack/copy.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>

#include "base/descriptors.h"
#include "images/unpack/node_links.h"
#include "jail/protocol/layout.h"

namespace splox::images {
namespace {

using Status = struct statx;

Status Examine(int directory, const std::string& name, const std::string& path) {
  Status status;
  Check(statx(directory, name.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &status), "examine",
        path);
  return status;
}

class Copier {
 public:
  Copier(const std::set<std::string>& mounts, Draft& draft, std::atomic<uint64_t>& progress)
      : mounts_(mounts), draft_(draft), progress_(progress) {}

  void CopyDirectory(int from, const std::string& path) {
    const Fd base =
        CheckFd(TryOpenInRoot(draft_.root(), path + "/", O_PATH).release(), "enter", path);
    std::map<std::string, ino_t> inherited;
    for (const Child& child : ListChildren(base, path)) inherited[child.name] = child.inode;
    for (const auto& [name, inode] : ListChildren(from, path)) {
      const std::string child = std::string(path).append("/").append(name);
      const auto original = inherited.extract(name);
      const Status status = Examine(from, name, child);
      if (IsLeftOut(child, status) || (!original && IsPutByNode(from, name, child))) continue;
      // The first change to a file, or below a directory, copies it up and so gives it a new ctime.
      const auto same = [](auto a, auto b) {
        return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
      };
      const bool is_unchanged = original && original.mapped() == inode && !LeadsToAMount(child) &&
                                same(Examine(base, name, child).stx_ctime, status.stx_ctime);
      if (!is_unchanged) Copy(from, name, child, status);
    }
    for (const auto& deleted : inherited) draft_.Remove(path + "/" + deleted.first);
  }

 private:
  bool IsLeftOut(const std::string& path, const Status& status) const {
    const bool is_mount = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    return (is_mount && !mounts_.contains(path)) || path == jail::InHome("harness");
  }

  bool LeadsToAMount(const std::string& path) const {
    return std::ranges::any_of(mounts_,
                               [&](auto& at) { return (at + "/").starts_with(path + "/"); });
  }

  void Copy(int from, const std::string& name, const std::string& path, const Status& status) {
    const Draft::Attributes attributes{static_cast<mode_t>(status.stx_mode & ALLPERMS),
                                       status.stx_uid,
                                       status.stx_gid,
                                       {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec}};
    const auto open = [&](int flags) {
      return CheckFd(openat(from, name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK), "read", path);
    };
    if (S_ISDIR(status.stx_mode)) {
      draft_.AddDirectory(path, attributes);
      CopyDirectory(open(O_DIRECTORY), path);
    } else if (S_ISLNK(status.stx_mode)) {
      std::string target(PATH_MAX, '\0');
      target.resize(Check(readlinkat(from, name.c_str(), target.data(), PATH_MAX), "read", path));
      draft_.AddSymlink(path, target, attributes);
    } else if (S_ISFIFO(status.stx_mode)) {
      draft_.AddFifo(path, attributes);
    } else if (!S_ISREG(status.stx_mode)) {
      draft_.Remove(path);
    } else if (const std::string first = FirstNameOf(status, path); first != path) {
      draft_.AddHardLink(path, first);
    } else {
      CopyFile(open(O_RDONLY), path, static_cast<off_t>(status.stx_size), attributes);
    }
  }

  std::string FirstNameOf(const Status& status, const std::string& path) {
    if (status.stx_nlink == 1) return path;
    return linked_.try_emplace({status.stx_dev_minor, status.stx_ino}, path).first->second;
  }

  void CopyFile(int from, const std::string& path, off_t size,
                const Draft::Attributes& attributes) {
    Fd file = draft_.BeginFile(path);
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
      const off_t run = std::min<off_t>(lseek(from, at, SEEK_HOLE) - at, std::ssize(buffer_));
      const size_t count = Check(pread(from, buffer_.data(), run, at), "read", path);
      if (count == 0) break;
      draft_.Write(file, path, {buffer_.data(), count}, at);
      at += static_cast<off_t>(count);
      progress_ += count;
    }
    draft_.CloseFile(std::move(file), path, size, attributes);
  }

  const std::set<std::string>& mounts_;
  Draft& draft_;
  std::atomic<uint64_t>& progress_;
  std::map<std::pair<uint32_t, uint64_t>, std::string> linked_;
  std::string buffer_ = std::string(256 << 10, '\0');
};

}  // namespace

void CopyChanges(int root, const std::set<std::string>& mounts, Draft& draft,
                 std::atomic<uint64_t>& progress) {
  Copier(mounts, draft, progress).CopyDirectory(root, "");
}

}  // namespace splox::images

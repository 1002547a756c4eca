#include "images/unpack/copy.h"

#include <fcntl.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/descriptors.h"
#include "images/unpack/file_copier.h"
#include "images/unpack/node_links.h"

namespace splox::images {
namespace {

class ChangeCopier {
 public:
  ChangeCopier(const UnpackRequest& request, Draft& draft, std::atomic<uint64_t>& progress)
      : mounts_(request.mounts().begin(), request.mounts().end()),
        left_out_(request.left_out().begin(), request.left_out().end()),
        draft_(draft),
        files_(draft, progress) {}

  void CopyDirectory(int from, const std::string& path) {
    const Fd base =
        CheckFd(TryOpenInRoot(draft_.root(), path + "/", O_PATH).release(), "enter", path);
    std::map<std::string, ino_t> inherited;
    for (const Child& child : ListChildren(base, path)) inherited[child.name] = child.inode;
    for (const auto& [name, inode] : ListChildren(from, path)) {
      const std::string child = std::string(path).append("/").append(name);
      const auto original = inherited.extract(name);
      const struct statx status = ExamineEntry(from, name, child);
      if (IsLeftOut(child, status) || (!original && IsPutByNode(from, name, child))) continue;
      // The first change to a file, or below a directory, copies it up and so gives it a new ctime.
      const auto same = [](auto a, auto b) {
        return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
      };
      const bool is_unchanged = original && original.mapped() == inode && !LeadsToAMount(child) &&
                                same(ExamineEntry(base, name, child).stx_ctime, status.stx_ctime);
      if (is_unchanged) continue;
      const Fd directory = files_.Copy(from, name, child, status);
      if (directory.get() >= 0) CopyDirectory(directory, child);
    }
    for (const auto& deleted : inherited) draft_.Remove(path + "/" + deleted.first);
  }

 private:
  bool IsLeftOut(const std::string& path, const struct statx& status) const {
    const bool is_mount = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    return (is_mount && !mounts_.contains(path)) || left_out_.contains(path);
  }

  bool LeadsToAMount(const std::string& path) const {
    return std::ranges::any_of(mounts_,
                               [&](auto& at) { return (at + "/").starts_with(path + "/"); });
  }

  const std::set<std::string> mounts_, left_out_;
  Draft& draft_;
  FileCopier files_;
};

}  // namespace

void CopyChanges(int root, const UnpackRequest& request, Draft& draft,
                 std::atomic<uint64_t>& progress) {
  ChangeCopier(request, draft, progress).CopyDirectory(root, "");
}

}  // namespace splox::images

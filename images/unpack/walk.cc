#include "images/unpack/walk.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "base/descriptors.h"
#include "images/unpack/draft.h"
#include "images/unpack/node_links.h"
#include "jail/protocol/layout.h"

namespace splox::images {
namespace {

// Without root, no capability bypasses a mode. The tree is a copy, so the mode can be changed.
bool GrantOwner(const Entry& entry, mode_t needed) {
  const mode_t mode = entry.status.stx_mode & ALLPERMS;
  return getuid() != 0 && (mode & needed) != needed &&
         fchmodat(entry.parent, entry.name.c_str(), mode | needed, 0) == 0;
}

Fd TryEnter(int directory, const std::string& name) {
  return Fd(openat(directory, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW));
}

// One side's entry at a path, and if it is a directory, what that holds.
struct Side {
  const Entry* get() const { return entry ? &*entry : nullptr; }
  bool IsMount() const {
    return entry && (entry->status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  }

  void Examine(int parent, const std::string& name, const std::string& path) {
    Entry found{parent, name};
    Check(statx(parent, name.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &found.status),
          "examine", path);
    if (found.Is(S_IFDIR) && GrantOwner(found, S_IRUSR | S_IXUSR)) {
      grant = {nullptr, [found](void*) {
                 std::ignore = fchmodat(found.parent, found.name.c_str(),
                                        found.status.stx_mode & ALLPERMS, 0);
               }};
    }
    if (std::ranges::any_of(std::array{S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO},
                            [&](mode_t type) { return found.Is(type); })) {
      entry = std::move(found);
    }
  }

  void List(const std::string& path) {
    if (!entry || !entry->Is(S_IFDIR)) return;
    directory = entry->Open(path);
    for (const Child& child : ListChildren(directory, path)) children[child.name] = child.inode;
    entry->is_empty = children.empty();
  }

  std::optional<Entry> entry;
  // The number that its directory lists. For a directory, an overlay's stat makes up another.
  ino_t inode = 0;
  Fd upper;  // The matching directory on the disk itself, if there is one.
  Fd directory;
  std::map<std::string, ino_t> children;
  std::shared_ptr<void> grant;  // Puts a directory's mode back, for the next walk to see.
};

using Sides = std::array<Side, 2>;

// Any change to a file changes its ctime. A directory that neither disk has comes unchanged from
// the image.
bool AreTheSame(const Sides& sides) {
  const auto& [before, after] = sides;
  if (!before.entry || !after.entry || before.upper.get() >= 0 || after.upper.get() >= 0) {
    return false;
  }
  const struct statx &old = before.entry->status, &now = after.entry->status;
  return before.inode == after.inode && old.stx_size == now.stx_size &&
         old.stx_ctime.tv_sec == now.stx_ctime.tv_sec &&
         old.stx_ctime.tv_nsec == now.stx_ctime.tv_nsec;
}

class Walker {
 public:
  Walker(int before, int after, const Visit& visit) : roots_{before, after}, visit_(visit) {
    for (size_t i = 0; i < 2; ++i) {
      disks_[i] = TryOpenInRoot(roots_[i], jail::kDiskPlace, O_PATH | O_DIRECTORY);
    }
  }

  void Run() {
    Begin("", roots_, ".", "root");
    const std::array<int, 2> disks{disks_[0], disks_[1]};
    Begin(jail::kHome, disks, "home", "home");
    Begin("/tmp", disks, "tmp", "tmp");
  }

 private:
  void Begin(const std::string& path, std::array<int, 2> parents, const std::string& name,
             const std::string& upper) {
    Sides sides;
    for (size_t i = 0; i < 2; ++i) {
      sides[i].upper = TryEnter(disks_[i], upper);
      if (sides[i].upper.get() >= 0) sides[i].Examine(parents[i], name, path);
    }
    if (sides[1].entry) Step(path, sides);
  }

  void Step(const std::string& path, Sides& sides) {
    for (Side& side : sides) side.List(path);
    if (!path.empty() && !visit_(path, sides[0].get(), sides[1].get())) return;
    std::map<std::string, ino_t> names = sides[0].children;
    names.insert(sides[1].children.begin(), sides[1].children.end());
    for (const auto& each : names) {
      const std::string below = path + "/" + each.first;
      Sides child{Descend(0, sides[0], each.first, below), Descend(1, sides[1], each.first, below)};
      const bool is_left_out = child[1].IsMount() && !IsOverlay(below);
      if (child[0].IsMount() && !child[1].IsMount()) child[0] = {};  // An image has brought a home.
      if (is_left_out || (!child[0].entry && !child[1].entry)) continue;
      const bool is_same = AreTheSame(child);
      if (is_same && (!child[1].entry->Is(S_IFREG) || child[1].entry->status.stx_nlink == 1))
        continue;
      for (size_t i = 0; i < 2; ++i) NoteWhetherOnDisk(sides[i], child[i]);
      if (is_same && !child[1].entry->is_on_disk) continue;
      if (is_same) child[1].entry->is_untouched = true;
      Step(below, child);
    }
  }

  static void NoteWhetherOnDisk(const Side& parent, Side& child) {
    struct stat status;
    if (!child.entry) return;
    child.entry->is_on_disk =
        fstatat(parent.upper, child.entry->name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
  }

  Side Descend(size_t which, const Side& parent, const std::string& name, const std::string& path) {
    Side child;
    const auto listed = parent.children.find(name);
    if (listed == parent.children.end() || IsPutByNode(parent.directory, name, path)) return child;
    child.inode = listed->second;
    child.Examine(parent.directory, name, path);
    if (!child.entry || !child.entry->Is(S_IFDIR)) return child;
    child.upper =
        child.IsMount() ? TryEnter(disks_[which], OverlayName(path)) : TryEnter(parent.upper, name);
    return child;
  }

  // The overlays are /usr on the `host` image, and without root perhaps each directory in /usr. See
  // jail/setup/root.h.
  bool IsOverlay(const std::string& path) const {
    return path == "/usr" ||
           (path.starts_with("/usr/") && TryEnter(disks_[1], OverlayName(path)).get() >= 0);
  }

  static std::string OverlayName(std::string path) {
    std::ranges::replace(path, '/', '-');
    return path.substr(1);
  }

  const std::array<int, 2> roots_;
  std::array<Fd, 2> disks_;
  const Visit& visit_;
};

}  // namespace

Fd Entry::Open(const std::string& path) const {
  const bool granted = Is(S_IFREG) && GrantOwner(*this, S_IRUSR);
  Fd opened = CheckFd(openat(parent, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
                      "read", path);
  if (granted) fchmod(opened, status.stx_mode & ALLPERMS);  // The file may have other hard links.
  return opened;
}

std::string Entry::Target(const std::string& path) const {
  std::string target(PATH_MAX, '\0');
  target.resize(Check(readlinkat(parent, name.c_str(), target.data(), PATH_MAX), "read", path));
  return target;
}

void WalkDifferences(int before, int after, const Visit& visit) {
  Walker(before, after, visit).Run();
}

void ForEachDataRun(int file, const std::function<void(off_t, off_t)>& take) {
  for (off_t begin = 0, end = 0; (begin = lseek(file, end, SEEK_DATA)) >= 0;) {
    end = Check(lseek(file, begin, SEEK_HOLE), "read a file");
    take(begin, end);
  }
  if (errno != ENXIO) FailWithErrno("read a file");
}

std::string_view ReadAt(int file, off_t at, size_t count, std::string& buffer) {
  buffer.resize(count);
  if (Check(pread(file, buffer.data(), count, at), "read a file") != std::ssize(buffer)) {
    Fail("a file is shorter than its size");
  }
  return buffer;
}

}  // namespace splox::images

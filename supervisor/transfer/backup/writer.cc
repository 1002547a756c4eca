#include "supervisor/transfer/backup/writer.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <sstream>

#include "base/descriptors.h"
#include "base/host_process.h"
#include "base/host_root.h"
#include "jail/own_root.h"
#include "supervisor/transfer/backup/content_writer.h"

namespace splox::backup {
namespace {

constexpr int kPipeFd = 3, kPlanFd = 4, kRecordsFd = 5, kStoreFd = 6;

// A name in an open directory, and its path in the backup.
struct TreePlace {
  int parent = -1;
  std::string name;
  std::string path;
};

// Holds no descriptor unless the place has something of that type.
Fd OpenIfOfType(const TreePlace& place, mode_t type) {
  struct stat status;
  if (place.parent < 0 ||
      fstatat(place.parent, place.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0 ||
      (status.st_mode & S_IFMT) != type) {
    return {};
  }
  return CheckFd(openat(place.parent, place.name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC),
                 "read", place.path);
}

std::map<std::string, std::string> ExtendedAttributesAt(const TreePlace& place) {
  static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
  const std::string path = PathOf(place.parent) + "/" + place.name;
  const ssize_t listed = llistxattr(path.c_str(), names, sizeof names);
  if (listed < 0 && errno != ENOTSUP) FailWithErrno("read the attributes of", place.path);
  std::map<std::string, std::string> all;
  for (ssize_t at = 0; at < listed; at += static_cast<ssize_t>(strlen(names + at)) + 1) {
    if (strcmp(names + at, "security.selinux") == 0) continue;  // Each host labels its own files.
    all[names + at].assign(value, Check(lgetxattr(path.c_str(), names + at, value, sizeof value),
                                        "read the attributes of", place.path));
  }
  return all;
}

class TreeWriter {
 public:
  explicit TreeWriter(Output& output) : output_(output) {}

  void AddRecords(int file) {
    content_.Add({file, "node.db"}, Check(lseek(file, 0, SEEK_END), "read node.db"), {});
  }

  // Adds the file or directory, with all below it.
  void AddTree(const TreePlace& place, const TreePlace& earlier) {
    first_names_.clear();
    Add(place, earlier);
  }

  void BeginDisks() {
    content_.ForgetBlocks();
    output_.Add(Record::kDisks);
  }

 private:
  void Add(const TreePlace& place, const TreePlace& earlier) {
    struct stat status;
    Check(fstatat(place.parent, place.name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "examine",
          place.path);
    if (!S_ISDIR(status.st_mode) && status.st_nlink > 1) {
      const auto [first, is_new] = first_names_.try_emplace(status.st_ino, place.path);
      if (!is_new) return output_.Add(Record::kHardLink, place.path, first->second);
    }
    if (S_ISREG(status.st_mode)) {
      const Fd file = OpenIfOfType(place, S_IFREG), old = OpenIfOfType(earlier, S_IFREG);
      content_.Add({file, place.path}, status.st_size, {old, earlier.path});
    } else {
      output_.Add(Record::kNode, place.path, status.st_mode & S_IFMT, status.st_rdev,
                  S_ISLNK(status.st_mode) ? TargetOf(place) : "");
    }
    if (S_ISDIR(status.st_mode)) AddChildren(place, earlier);
    const auto extended = ExtendedAttributesAt(place);
    output_.Add(Record::kAttributes, place.path, status.st_mode, status.st_uid, status.st_gid,
                status.st_mtim.tv_sec, status.st_mtim.tv_nsec, extended.size());
    for (const auto& [name, value] : extended) {
      output_.Put(name);
      output_.Put(value);
    }
  }

  void AddChildren(const TreePlace& place, const TreePlace& earlier) {
    const Fd directory = OpenIfOfType(place, S_IFDIR), old = OpenIfOfType(earlier, S_IFDIR);
    std::vector<std::string> names;
    for (const auto& child : std::filesystem::directory_iterator(PathOf(directory))) {
      names.push_back(child.path().filename());
    }
    for (const std::string& name : names) {
      Add({directory, name, place.path + "/" + name}, {old, name, earlier.path + "/" + name});
    }
  }

  static std::string TargetOf(const TreePlace& place) {
    return std::filesystem::read_symlink(PathOf(place.parent) + "/" + place.name);
  }

  Output& output_;
  ContentWriter content_{output_};
  std::map<ino_t, std::string> first_names_;
};

}  // namespace

// The node makes all these names, and none has a space.
void RunWriter(const std::filesystem::path& state_dir, const Plan& plan, int pipe) {
  std::ostringstream text;
  text << plan.paths.size() << '\n';
  for (const std::string& path : plan.paths) text << path << '\n';
  text << plan.damaged.size() << '\n';
  for (const std::string& id : plan.damaged) text << id << '\n';
  for (const Plan::Disk& disk : plan.disks) {
    text << disk.source << ' ' << disk.name << ' ' << disk.follows << '\n';
  }
  const Fd listed = MakeMemoryFile("plan", text.str());
  std::vector<int> fds{pipe, listed, plan.records};
  if (!plan.disks.empty()) fds.push_back(plan.store);
  RunHostProgram(Open("/proc/self/exe", O_PATH),
                 {"backup", "--write-backup", "--state-dir", state_dir}, std::move(fds));
}

void WriterMain(const std::filesystem::path& state_dir) {
  const bool has_root = IsHostRoot();
  std::istringstream plan(ReadFile(PathOf(kPlanFd)));
  const Fd state = Open(state_dir, O_RDONLY | O_DIRECTORY);
  if (!has_root) jail::AssumeOwnRoot();
  // A write that is still in memory has no place on the device yet, or shows the one it replaces.
  Check(syncfs(state), "write out", state_dir.native());

  Output output(kPipeFd);
  output.Add(Record::kHead, has_root);
  TreeWriter trees(output);
  trees.AddRecords(kRecordsFd);
  size_t count = 0;
  plan >> count;
  for (std::string path; count > 0 && plan >> path; --count) trees.AddTree({state, path, path}, {});
  // The marks of images::DamagedDisks. The node's own may go meanwhile, so these are not copies.
  plan >> count;
  const std::string marks = "disks/damaged-1";
  if (count > 0) {
    output.Add(Record::kNode, "disks", S_IFDIR, 0, "");
    output.Add(Record::kNode, marks, S_IFDIR, 0, "");
  }
  for (std::string id; count > 0 && plan >> id; --count) {
    output.Add(Record::kFile, id.insert(0, marks + "/"), 0);
  }
  TreePlace last;
  for (Plan::Disk disk; plan >> disk.source >> disk.name >> disk.follows;) {
    if (last.parent < 0) {
      Check(syncfs(kStoreFd), "write out the disks");
      trees.BeginDisks();
    }
    const TreePlace place{kStoreFd, disk.source, disk.name};
    trees.AddTree(place, disk.follows ? last : TreePlace());
    last = place;
  }
  output.End();
}

}  // namespace splox::backup

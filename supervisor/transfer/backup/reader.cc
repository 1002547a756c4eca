#include "supervisor/transfer/backup/reader.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/descriptors.h"
#include "base/host_process.h"
#include "base/host_root.h"
#include "base/quantities.h"
#include "images/disks.h"
#include "jail/own_root.h"
#include "supervisor/store/snapshot.h"
#include "supervisor/transfer/backup/format.h"

namespace splox::backup {
namespace {

constexpr int kBackupFd = 3;
constexpr uint64_t kBytesBetweenLooks = 16 << 20;  // At the free space.
constexpr uint64_t kBytesOfAName = 4096;

class TreeReader {
 public:
  TreeReader(Input& input, std::filesystem::path directory, uint64_t reserve)
      : input_(input),
        directory_(std::move(directory)),
        reserve_(reserve),
        root_(Open(directory_, O_RDONLY | O_DIRECTORY)) {}

  void ReadAll() {
    LookAtRoom();
    for (Record kind; (kind = input_.Kind()) != Record::kEnd;) Apply(kind);
    input_.End();
    file_ = nullptr;
    const std::vector<std::string> mounted = AdoptRecords(directory_ / "node.db");
    if (has_disks_ && has_root_) {
      for (const std::string& disk : mounted) PrepareForWrites(disk);
    }
    LookAtRoom();
    Check(syncfs(Open(directory_, O_RDONLY)), "write out", directory_.native());
  }

 private:
  struct Name {
    Fd parent;
    std::string last;
  };

  void Apply(Record kind) {
    switch (kind) {
      case Record::kDisks:
        has_disks_ = true;
        root_ = disks_.OpenStore();
        return;
      case Record::kNode:
        return ReadNode(input_.Text());
      case Record::kFile:
        return ReadFileHead(input_.Text());
      case Record::kData:
        return ReadData(static_cast<off_t>(input_.Number()));
      case Record::kShared:
        return ReadShared(input_.Number());
      case Record::kHardLink:
        return ReadHardLink(input_.Text());
      case Record::kAttributes:
        return ReadAttributes(input_.Text());
      default:
        FailAsDamaged("a record is out of place");
    }
  }

  // Follows no link, and never leaves the root. A path may be of any length.
  Name Locate(const std::string& path) {
    Name name{Duplicate(root_)};
    for (size_t begin = 0;;) {
      const size_t end = path.find('/', begin);
      name.last = path.substr(begin, end - begin);
      if (name.last.empty() || name.last == "." || name.last == ".." ||
          name.last.find('\0') != std::string::npos) {
        FailAsDamaged("a path leads out of the state directory");
      }
      if (end == std::string::npos) return name;
      const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW;
      name.parent = CheckFd(openat(name.parent, name.last.c_str(), flags), "enter", path);
      begin = end + 1;
    }
  }

  void ReadNode(const std::string& path) {
    const mode_t type = input_.Number();
    const dev_t device = input_.Number();
    const std::string target = input_.Text();
    const auto [parent, name] = Locate(path);
    Check(type == S_IFDIR   ? mkdirat(parent, name.c_str(), 0700)
          : type == S_IFLNK ? symlinkat(target.c_str(), parent, name.c_str())
                            : mknodat(parent, name.c_str(), type | 0600, device),
          "create", path);
    Count(kBytesOfAName);
  }

  void ReadFileHead(std::string path) {
    path_ = std::move(path);
    const auto [parent, name] = Locate(path_);
    file_ = CheckFd(openat(parent, name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600), "create", path_);
    Check(ftruncate(file_, static_cast<off_t>(input_.Number())), "write", path_);
    Count(kBytesOfAName);
  }

  void ReadData(off_t at) {
    const std::string bytes = input_.Text();
    Check(lseek(file_, at, SEEK_SET), "write", path_);
    if (!WriteAll(file_, bytes)) FailWithErrno("write", path_);
    Count(bytes.size());
  }

  void ReadShared(uint64_t at) {
    const uint64_t length = input_.Number();
    const auto [parent, name] = Locate(input_.Text());
    const Fd source = CheckFd(openat(parent, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK),
                              "read the blocks of", path_);
    const file_clone_range range{source.get(), input_.Number(), length, at};
    if (ioctl(file_, FICLONERANGE, &range) == 0) return;
    // Without root the file system may have no reflinks, and none shares a part of a block.
    auto from = static_cast<off_t>(range.src_offset), to = static_cast<off_t>(at);
    for (uint64_t left = length, count; left > 0; left -= count) {
      const size_t most = std::min(left, kBytesBetweenLooks);
      count = Check(copy_file_range(source, &from, file_, &to, most, 0), "write", path_);
      if (count == 0) FailAsDamaged("it refers to bytes that it lacks");
      Count(count);
    }
  }

  void ReadHardLink(const std::string& path) {
    const Name first = Locate(input_.Text()), second = Locate(path);
    Check(linkat(first.parent, first.last.c_str(), second.parent, second.last.c_str(), 0), "create",
          path);
  }

  // A change of the owner drops set-uid bits and capabilities, so it comes first.
  void ReadAttributes(const std::string& path) {
    const mode_t mode = input_.Number();
    const uid_t uid = input_.Number();
    const gid_t gid = input_.Number();
    const timespec modified{static_cast<time_t>(input_.Number()),
                            static_cast<long>(input_.Number())};
    const auto [parent, name] = Locate(path);
    const std::string own = PathOf(parent) + "/" + name;
    if (has_root_) Check(lchown(own.c_str(), uid, gid), "set the owner of", path);
    for (uint64_t count = input_.Number(); count > 0; --count) {
      const std::string key = input_.Text(), value = input_.Text();
      Check(lsetxattr(own.c_str(), key.c_str(), value.data(), value.size(), 0),
            "set " + key + " of", path);
    }
    if (!std::filesystem::is_symlink(own)) {
      Check(chmod(own.c_str(), mode & ALLPERMS), "set the mode of", path);
    }
    const timespec times[] = {modified, modified};
    Check(utimensat(parent, name.c_str(), times, AT_SYMLINK_NOFOLLOW), "set the time of", path);
  }

  // An image that Disks has made is set up so that its later clones stay quick.
  void PrepareForWrites(const std::string& disk) {
    constexpr char kRead[] = "scratch-read";
    Check(renameat(root_, images::Disks::NameInStore(disk).c_str(), root_,
                   images::Disks::NameInStore(kRead).c_str()),
          "find the disk", disk);
    disks_.Copy(kRead, disk);
    disks_.Remove({kRead});
  }

  void Count(uint64_t bytes) {
    if ((unseen_bytes_ += bytes) >= kBytesBetweenLooks) LookAtRoom();
  }

  // Sandboxes may still be running on this store, and must not find it full.
  void LookAtRoom() {
    unseen_bytes_ = 0;
    Check(syncfs(root_), "write out", directory_.native());
    if (std::filesystem::space(directory_).available >= reserve_) return;
    Fail("the store has no room for the backup beside what the node has, and its reserve of " +
         FormatSize(reserve_) + ". Make room, or lower reserve in [capacity].");
  }

  Input& input_;
  const std::filesystem::path directory_;
  const uint64_t reserve_;
  const bool has_root_ = IsHostRoot();
  images::Disks disks_{directory_ / "disks", /*jail_program=*/-1};
  bool has_disks_ = false;
  Fd root_;
  Fd file_;
  std::string path_;
  uint64_t unseen_bytes_ = 0;
};

}  // namespace

void RunReader(const std::filesystem::path& directory, uint64_t reserve, int backup, int lock) {
  RunHostProgram(Open("/proc/self/exe", O_PATH),
                 {"restore", "--read-backup", std::to_string(reserve), "--state-dir", directory},
                 {backup, lock});
}

void ReaderMain(const std::filesystem::path& directory, uint64_t reserve) {
  const bool has_root = IsHostRoot();
  if (!has_root) jail::AssumeOwnRoot();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Input input(kBackupFd);
  if (input.Kind() != Record::kHead) FailAsDamaged("its beginning is missing");
  if ((input.Number() != 0) != has_root) {
    Fail(std::string(has_root
                         ? "the backup is of a node without root. Restore it as an ordinary user"
                         : "the backup is of a node with root. Restore it as root") +
         ", and move single sandboxes with `splox-node sandbox export`.");
  }
  for (const char* parent : {"artifacts", "images/layers-1"}) {
    std::filesystem::create_directories(directory / parent);
  }
  TreeReader(input, directory, reserve).ReadAll();
}

}  // namespace splox::backup

#include "guest/tools/files/rewrite.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <system_error>

#include "base/descriptors.h"
#include "guest/tools/files/in_place.h"
#include "guest/tools/files/old_copy.h"

namespace splox::jail {
namespace {

constexpr size_t kSmallestPage = 4096;
constexpr int kMostFollowedLinks = 40;

// FS_IOC_GETFLAGS, and the flags that chattr sets. <linux/fs.h> clashes with the C library.
constexpr unsigned long kGetInodeFlags = _IOR('f', 1, long);
constexpr int kChosenInodeFlags = 0x008380ff;

bool HasSetIdBits(const RegularFile& file) {
  return (file.status().st_mode & (S_ISUID | S_ISGID)) != 0;
}

// A signal interrupts neither a truncation nor a write within one page.
bool TryInOneCall(const RegularFile& file, std::string_view content, size_t unchanged) {
  if (HasSetIdBits(file)) return false;
  if (content.size() == unchanged) {
    if (ftruncate(file.fd(), content.size()) < 0) RefuseToWrite(file.path());
    return true;
  }
  const bool is_in_one_page = unchanged / kSmallestPage == (content.size() - 1) / kSmallestPage;
  if (content.size() < file.size() || !is_in_one_page) return false;
  if (lseek(file.fd(), unchanged, SEEK_SET) < 0 ||
      !WriteAll(file.fd(), content.substr(unchanged))) {
    RefuseToWrite(file.path());
  }
  return true;
}

// Another hard link would keep the old content, and not every sandbox may set the set-id bits.
bool MayBeRenamedOver(const RegularFile& file) {
  return file.status().st_nlink == 1 && !HasSetIdBits(file);
}

// A program that follows the file, appends to it or waits for its lock would lose track of it in a
// rename. The kernel grants a write lease only if nobody else has the file open.
bool IsOpenOnlyHere(int fd) {
  return fcntl(fd, F_SETLEASE, F_WRLCK) == 0 && fcntl(fd, F_SETLEASE, F_UNLCK) == 0;
}

using ExtendedAttributes = std::map<std::string, std::string>;

std::optional<ExtendedAttributes> ReadExtendedAttributes(int fd) {
  const auto fetch = [](auto read) -> std::optional<std::string> {
    const ssize_t size = read(nullptr, 0);
    if (size < 0 && errno != EOPNOTSUPP) return std::nullopt;
    std::string bytes(std::max<ssize_t>(size, 0), 0);
    if (size > 0 && read(bytes.data(), bytes.size()) != size) return std::nullopt;
    return bytes;
  };
  const auto names = fetch([&](char* into, size_t size) { return flistxattr(fd, into, size); });
  if (!names) return std::nullopt;
  ExtendedAttributes attributes;
  for (const char* name = names->data(); *name != 0; name += strlen(name) + 1) {
    const auto value =
        fetch([&](char* into, size_t size) { return fgetxattr(fd, name, into, size); });
    if (!value) return std::nullopt;
    attributes[name] = *value;
  }
  return attributes;
}

// Extended attributes include the access control list, and the draft may have inherited a different
// one.
bool CopyExtendedAttributes(int from, int to) {
  const auto wanted = ReadExtendedAttributes(from), present = ReadExtendedAttributes(to);
  if (!wanted || !present) return false;
  for (const auto& [name, value] : *present) {
    if (!wanted->contains(name) && fremovexattr(to, name.c_str()) < 0) return false;
  }
  for (const auto& [name, value] : *wanted) {
    if (present->contains(name) && present->at(name) == value) continue;
    if (fsetxattr(to, name.c_str(), value.data(), value.size(), 0) < 0) return false;
  }
  return true;
}

int InodeFlagsOf(int fd) {
  int flags = 0;
  ioctl(fd, kGetInodeFlags, &flags);
  return flags & kChosenInodeFlags;
}

bool MakeAlike(const RegularFile& file, int draft) {
  const struct stat& status = file.status();
  return fchown(draft, status.st_uid, status.st_gid) == 0 &&
         CopyExtendedAttributes(file.fd(), draft) && fchmod(draft, status.st_mode) == 0 &&
         InodeFlagsOf(file.fd()) == InodeFlagsOf(draft);
}

// After a power failure, a rename may have reached the disk before the bytes. The sandbox's own
// disk is ext4, which keeps them in order by itself.
bool FlushForRename(int draft) { return IsOnOwnDisk(draft) || fdatasync(draft) == 0; }

// Unlike std::filesystem's functions, it also follows a link whose target is missing.
std::filesystem::path FollowLinks(std::filesystem::path path) {
  std::error_code no_link;
  for (int followed = 0; followed < kMostFollowedLinks; ++followed) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

void Rewrite(const RegularFile& file, std::string_view content, size_t unchanged) {
  if (TryInOneCall(file, content, unchanged)) return;
  if (MayBeRenamedOver(file)) {
    try {
      FileDraft draft(file.path());
      if (draft.is_beside_file_) draft.Append(content);
      if (draft.TryRenameOver(file)) return;
    } catch (const std::system_error&) {
      // Falls back to writing in place, since there may still be room for the part that changes.
    }
  }
  WriteInPlace(file, content, unchanged);
}

FileDraft::FileDraft(std::string path) : path_(std::move(path)) {
  struct stat status;
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) RefuseToWrite(path_);
  if (exists) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    if (!S_ISREG(status.st_mode) || faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) < 0) {
      RefuseToWrite(path_);
    }
  }
  const std::filesystem::path target = FollowLinks(path_);
  name_ = target.filename();
  StartIn(target.parent_path(), exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (!draft_ && exists) {
    is_beside_file_ = false;
    StartIn("/tmp", S_IRUSR | S_IWUSR);
  }
  if (!draft_) RefuseToWrite(path_);
}

void FileDraft::StartIn(const std::filesystem::path& directory, mode_t mode) {
  directory_ = Fd(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (directory_.get() >= 0 && draft_.emplace(directory_, mode).fd() < 0) draft_.reset();
}

void FileDraft::Append(std::string_view bytes) {
  if (!WriteAll(draft_->fd(), bytes)) RefuseToWrite(path_);
}

void FileDraft::Commit() {
  if (is_beside_file_) {
    if (draft_->Create(name_)) return TellWatchers();
    if (errno != EEXIST) RefuseToWrite(path_);
  }
  const RegularFile file(path_, O_RDWR);
  const MappedFile content(draft_->fd());
  if (TryInOneCall(file, content.bytes(), 0) || TryRenameOver(file)) return;
  WriteInPlace(file, content.bytes(), 0);
}

// A mount point needs no check here, because the rename itself fails for one.
bool FileDraft::TryRenameOver(const RegularFile& file) {
  if (!is_beside_file_ || !MayBeRenamedOver(file) || !MakeAlike(file, draft_->fd()) ||
      !FlushForRename(draft_->fd()) || !file.IsAt(directory_, name_) ||
      !IsOpenOnlyHere(file.fd()) || !draft_->Replace(name_)) {
    return false;
  }
  TellWatchers();
  return true;
}

// Opens and touches the file, because programs that watch the directory wait for a write to this
// name, or for the close after a write.
void FileDraft::TellWatchers() const {
  const Fd file(openat(directory_, name_.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const timespec modified_now[] = {{0, UTIME_OMIT}, {0, UTIME_NOW}};
  futimens(file, modified_now);
}

}  // namespace splox::jail

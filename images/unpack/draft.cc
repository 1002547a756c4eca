#include "images/unpack/draft.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/descriptors.h"
#include "images/places.h"
#include "jail/protocol/layout.h"

namespace splox::images {
namespace {

// A disk is flushed after this much, since the store's free space omits unwritten bytes.
constexpr uint64_t kMostUnwritten = 32 << 20;
constexpr uint32_t kNobody = 65534;
constexpr uint64_t kBytesOfAnEntry = 2048;  // Half a block, so that empty files count too.

std::string ParentOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

// Without root, a directory's mode keeps even its owner from emptying it.
void MakeRemovable(const std::filesystem::path& top) {
  namespace fs = std::filesystem;
  const auto open_up = [](const fs::path& path) {
    const fs::file_status status = fs::symlink_status(path);
    if (fs::is_directory(status) &&
        (status.permissions() & fs::perms::owner_all) != fs::perms::owner_all) {
      fs::permissions(path, fs::perms::owner_all, fs::perm_options::add);
    }
    return fs::is_directory(status);
  };
  if (!open_up(top)) return;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(top)) open_up(entry);
}

}  // namespace

std::vector<Child> ListChildren(int directory, const std::string& path) {
  const int own = Check(openat(directory, ".", O_RDONLY | O_DIRECTORY), "list", path);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(own), closedir);
  std::vector<Child> children;
  for (const dirent* entry; errno = 0, (entry = readdir(listing.get())) != nullptr;) {
    const std::string name = entry->d_name;
    if (name != "." && name != "..")
      children.push_back({name, static_cast<uint32_t>(entry->d_ino)});
  }
  if (errno != 0) FailWithErrno("list", path);
  return children;
}

bool IsPortableAttribute(std::string_view name) {
  return name.starts_with("system.posix_acl_") ||
         (name.starts_with("user.") && !name.starts_with("user.overlay."));
}

std::map<std::string, std::string> ReadPortableAttributes(int file) {
  static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
  std::map<std::string, std::string> attributes;
  const ssize_t listed = flistxattr(file, names, sizeof names);
  for (const char* name = names; name < names + listed; name += strlen(name) + 1) {
    const ssize_t size =
        IsPortableAttribute(name) ? fgetxattr(file, name, value, sizeof value) : -1;
    if (size >= 0) attributes[name].assign(value, size);
  }
  return attributes;
}

Draft::Draft(Fd root, Kind kind, uint64_t most_bytes)
    : root_(std::move(root)), kind_(kind), most_bytes_(most_bytes), has_one_id_(getuid() != 0) {}

Draft::Place Draft::Locate(const std::string& path) {
  if (path.size() >= PATH_MAX) Fail("a path has 4096 bytes or more: " + path.substr(0, 100) + "…");
  if (std::string parent = ParentOf(path); last_directory_.get() < 0 || parent != last_path_) {
    last_directory_ = MakeDirectories(parent);
    last_path_ = std::move(parent);
  }
  return {last_directory_, path.substr(last_path_.size() + 1)};
}

Fd Draft::MakeDirectories(const std::string& path) {
  const auto open = [&] { return TryOpenInRoot(root_, path + "/", O_PATH | O_DIRECTORY); };
  if (Fd existing = open(); existing.get() >= 0) return existing;
  if (errno != ENOENT) FailWithErrno("enter", path);
  const Fd parent = MakeDirectories(ParentOf(path));
  Count(kBytesOfAnEntry);
  Check(mkdirat(parent, path.c_str() + path.rfind('/') + 1, 0755), "create", path);
  return CheckFd(open().release(), "enter", path);
}

template <typename Create>
int Draft::Replace(const std::string& path, Create create) {
  Count(kBytesOfAnEntry);
  const auto attempt = [&] {
    const Place place = Locate(path);
    return create(place.directory, place.name.c_str());
  };
  if (const int result = attempt(); result >= 0) return result;
  if (errno != EEXIST) FailWithErrno("create", path);
  Remove(path);
  return Check(attempt(), "create", path);
}

void Draft::AddDirectory(const std::string& path, const Attributes& attributes) {
  Replace(path, [](int directory, const char* name) {
    struct stat existing;
    const bool is_there = fstatat(directory, name, &existing, AT_SYMLINK_NOFOLLOW) == 0;
    return is_there && S_ISDIR(existing.st_mode) ? 0 : mkdirat(directory, name, 0700);
  });
  SetAttributes(path, attributes, S_IFDIR);
  directories_.emplace_back(path, attributes);
}

void Draft::AddSymlink(const std::string& path, const std::string& target,
                       const Attributes& attributes) {
  Replace(path, [&](int in, const char* name) { return symlinkat(target.c_str(), in, name); });
  SetAttributes(path, attributes, S_IFLNK);
}

void Draft::AddFifo(const std::string& path, const Attributes& attributes) {
  Replace(path, [](int directory, const char* name) { return mkfifoat(directory, name, 0600); });
  SetAttributes(path, attributes, S_IFIFO);
}

void Draft::AddHardLink(const std::string& path, const std::string& target) {
  if (path == target) return;
  if (TryOpenInRoot(root_, target, O_PATH | O_NOFOLLOW).get() < 0) {
    FailWithErrno("link " + path + " to", target);
  }
  const Fd from = MakeDirectories(ParentOf(target));
  const char* original = target.c_str() + target.rfind('/') + 1;
  Replace(path, [&](int in, const char* name) { return linkat(from, original, in, name, 0); });
}

Fd Draft::BeginFile(const std::string& path) {
  return Fd(Replace(path, [](int directory, const char* name) {
    return openat(directory, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
  }));
}

void Draft::Write(int file, const std::string& path, std::string_view bytes, int64_t offset) {
  Count(bytes.size());
  while (!bytes.empty()) {
    const ssize_t count = Check(pwrite(file, bytes.data(), bytes.size(), offset), "write", path);
    bytes.remove_prefix(count);
    offset += count;
  }
}

Fd Draft::BeginPatch(const std::string& path, int64_t size) {
  Count(kBytesOfAnEntry);
  const auto [directory, name] = Locate(path);
  struct stat status;
  struct statfs holder;
  if (kind_ != Kind::kDisk || fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0 ||
      !S_ISREG(status.st_mode) || fstatfs(directory, &holder) < 0 ||
      holder.f_type == PROC_SUPER_MAGIC) {
    Fail("it is damaged: it patches " + path + ", which is no file");
  }
  if (has_one_id_) Check(fchmodat(directory, name.c_str(), 0600, 0), "set the mode of", path);
  Fd file = CheckFd(openat(directory, name.c_str(), O_WRONLY | O_NOFOLLOW), "write", path);
  if (status.st_size != size) Check(ftruncate(file, size), "write", path);
  return file;
}

void Draft::Patch(int file, const std::string& path, std::string_view bytes, int64_t offset) {
  const bool is_hole = bytes.find_first_not_of('\0') == std::string_view::npos;
  const int punch = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
  if (is_hole && fallocate(file, punch, offset, std::ssize(bytes)) == 0) return Count(bytes.size());
  Write(file, path, bytes, offset);
}

void Draft::CloseFile(Fd file, const std::string& path, int64_t size,
                      const Attributes& attributes) {
  if (lseek(file, 0, SEEK_END) != size) Check(ftruncate(file, size), "write", path);
  if (!has_one_id_) {
    Check(fchown(file, Fitted(attributes.uid), Fitted(attributes.gid)), "set the owner of", path);
  }
  SetExtended(file, attributes);
  Check(fchmod(file, ModeFor(attributes, S_IFREG)), "set the mode of", path);
  const timespec times[] = {attributes.modified, attributes.modified};
  Check(futimens(file, times), "set the time of", path);
}

void Draft::SetAttributes(const std::string& path, const Attributes& attributes, mode_t type) {
  const auto [directory, name] = Locate(path);
  if (!has_one_id_) {
    Check(fchownat(directory, name.c_str(), Fitted(attributes.uid), Fitted(attributes.gid),
                   AT_SYMLINK_NOFOLLOW),
          "set the owner of", path);
  }
  if (type != S_IFLNK) {
    Check(fchmodat(directory, name.c_str(), ModeFor(attributes, type), 0), "set the mode of", path);
  }
  const timespec times[] = {attributes.modified, attributes.modified};
  Check(utimensat(directory, name.c_str(), times, AT_SYMLINK_NOFOLLOW), "set the time of", path);
}

// Also removes other attributes, which a disk's file may have from an earlier part or from its
// directory's default ACL.
void Draft::SetExtended(int file, const Attributes& attributes) {
  static char names[XATTR_LIST_MAX];
  const ssize_t listed = kind_ == Kind::kDisk ? flistxattr(file, names, sizeof names) : 0;
  for (const char* name = names; name < names + listed; name += strlen(name) + 1) {
    if (IsPortableAttribute(name) && !attributes.extended.contains(name)) fremovexattr(file, name);
  }
  for (const auto& [name, value] : attributes.extended) {
    Count(value.size());
    lost_attribute_ |= fsetxattr(file, name.c_str(), value.data(), value.size(), 0) < 0;
  }
}

uint32_t Draft::Fitted(int64_t id) {
  if (id >= 0 && id < jail::kIdsPerSandbox) return id;
  met_large_id_ = true;
  return kNobody;
}

// Without root, the only user has no capability to bypass modes, so the owner needs these bits.
mode_t Draft::ModeFor(const Attributes& attributes, mode_t type) const {
  if (!has_one_id_ || (kind_ == Kind::kDisk && type != S_IFDIR)) return attributes.mode;
  return attributes.mode | (type == S_IFDIR ? S_IRWXU : S_IRUSR | S_IWUSR);
}

void Draft::Remove(const std::string& path) {
  last_directory_ = nullptr;
  const Fd parent = TryOpenInRoot(root_, ParentOf(path) + "/", O_PATH | O_DIRECTORY);
  if (parent.get() < 0) return;
  const std::string own = PathOf(parent) + path.substr(path.rfind('/'));
  if (has_one_id_ && kind_ == Kind::kDisk) MakeRemovable(own);
  std::error_code error;
  std::filesystem::remove_all(own, error);
  if (error) Fail("cannot remove " + path + ": " + error.message());
}

void Draft::CountCopyOf(const std::string& path) {
  struct stat status;
  if (fstat(TryOpenInRoot(root_, path, O_PATH | O_NOFOLLOW), &status) == 0)
    Count(status.st_blocks * 512);
}

void Draft::Count(uint64_t bytes) {
  if ((bytes_ += bytes) > most_bytes_) Fail(kTooLarge);
  if (kind_ != Kind::kDisk || (unwritten_ += bytes) < kMostUnwritten) return;
  unwritten_ = 0;
  Check(syncfs(root_), "write out the disk");
}

std::vector<std::string> Draft::Finish() {
  for (const auto& [path, attributes] : directories_) {
    const Fd directory = TryOpenInRoot(root_, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (directory.get() < 0) continue;  // It has been replaced.
    SetExtended(directory, attributes);
    const timespec times[] = {attributes.modified, attributes.modified};
    futimens(directory, times);
  }
  for (; has_one_id_ && kind_ == Kind::kDisk && !directories_.empty(); directories_.pop_back()) {
    const auto& [path, attributes] = directories_.back();
    fchmod(TryOpenInRoot(root_, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), attributes.mode);
  }
  std::vector<std::string> warnings;
  if (met_large_id_) {
    warnings.emplace_back(
        "a sandbox has only the ids up to 65535, so files of others belong to nobody (65534).");
  }
  if (lost_attribute_) warnings.emplace_back("some extended attributes or ACLs could not be set.");
  return warnings;
}

}  // namespace splox::images

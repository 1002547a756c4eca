#include "guest/tools/files/old_copy.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptors.h"
#include "base/unnamed_file.h"
#include "guest/init/login.h"

namespace splox::jail {
namespace {

std::filesystem::path PathOfOldCopy(const std::string& path, uint64_t number) {
  std::error_code missing;
  return std::filesystem::canonical(path, missing).concat(".splox-old-" + std::to_string(number));
}

// The text that explains the copy to a person who finds it at the end of a file.
std::string NoticeOfOldCopy(size_t old_size) {
  const std::string count = std::to_string(old_size);
  return "\n[splox-node: a write to this file was interrupted. If " + count +
         " bytes follow this line, they are its old content. If fewer do, its first " + count +
         " bytes are.]\n";
}

// Writes at the position of `to`, and flushes it.
bool SendOldContent(const RegularFile& file, int to) {
  for (off_t at = 0; at < file.status().st_size;) {
    if (sendfile(to, file.fd(), &at, file.size() - at) <= 0) return false;
  }
  return fdatasync(to) == 0;
}

bool TryCopyBeside(const RegularFile& file, uint64_t number) {
  const std::filesystem::path path = PathOfOldCopy(file.path(), number);
  const Fd directory(open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (directory.get() < 0 || IsOnOwnDisk(directory)) return false;
  UnnamedFile copy(directory, S_IRUSR | S_IWUSR);
  return copy.fd() >= 0 && SendOldContent(file, copy.fd()) && copy.Create(path.filename()) &&
         fsync(copy.fd()) == 0;
}

}  // namespace

// Compares sizes, because an overlay has a device number of its own but reports the size of the
// disk below it. Without root the answer is always false: the sandbox's disk is then a directory of
// the host, and cannot be told from a host mount.
bool IsOnOwnDisk(int fd) {
  struct statfs own, other;
  return !HasOnlyUser() && statfs("/", &own) == 0 && fstatfs(fd, &other) == 0 &&
         own.f_blocks == other.f_blocks && own.f_files == other.f_files;
}

bool MakeOldCopy(const RegularFile& file, uint64_t number, size_t new_size) {
  if (TryCopyBeside(file, number)) return true;
  return lseek(file.fd(), std::max(file.size(), new_size), SEEK_SET) >= 0 &&
         WriteAll(file.fd(), NoticeOfOldCopy(file.size())) && SendOldContent(file, file.fd());
}

void RemoveOldCopy(const std::string& path, uint64_t number) {
  if (number != 0) unlink(PathOfOldCopy(path, number).c_str());
}

bool EndsWithOldCopy(int fd, size_t from, size_t size, size_t old_size) {
  const std::string notice = NoticeOfOldCopy(old_size);
  std::string found(std::min(notice.size(), size - from), 0);
  return size - from <= notice.size() + old_size &&
         pread(fd, found.data(), found.size(), from) == std::ssize(found) &&
         notice.starts_with(found);
}

}  // namespace splox::jail

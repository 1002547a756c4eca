#include "guest/tools/files/regular_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "guest/tools/files/in_place.h"

namespace splox::jail {
namespace {

using namespace std::chrono_literals;

// Any program may hold a file's lock for ever. After this time, a reader goes on without the lock.
constexpr auto kReadLockTimeout = 250ms;
constexpr auto kWriteLockTimeout = 20s;

constexpr std::pair<mode_t, const char*> kOtherKinds[] = {
    {S_IFDIR, "a directory. List its files with compute_glob."},
    {S_IFIFO, "a FIFO. Use compute_exec for it."},
    {S_IFSOCK, "a socket. Use compute_exec for it."},
    {S_IFCHR, "a device. Use compute_exec for it."},
    {S_IFBLK, "a device. Use compute_exec for it."},
};

constexpr std::pair<int, const char*> kAdvice[] = {
    {ENOENT, " Relative paths start at the home directory; compute_glob finds files by name."},
    {EACCES, " File tools act as `user`; compute_exec with user=\"root\" can change permissions."},
};

[[noreturn]] void FailWithAdvice(const std::string& action, int error, const char* state = "") {
  std::string message = "cannot " + action + ": " + strerror(error) + "." + state;
  for (const auto& [number, advice] : kAdvice) {
    if (number == error) message += advice;
  }
  Fail(message);
}

void RequireRegular(const std::string& path, const struct stat& status) {
  if (S_ISREG(status.st_mode)) return;
  std::string message = path + " is not a regular file";
  for (const auto& [type, words] : kOtherKinds) {
    if ((status.st_mode & S_IFMT) == type) message.append(", but ").append(words);
  }
  Fail(message);
}

using LockClock = std::chrono::steady_clock;

bool Lock(int fd, int kind, LockClock::time_point deadline) {
  while (flock(fd, kind | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
    if (LockClock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

}  // namespace

RegularFile::RegularFile(std::string path, int flags) : path_(std::move(path)) {
  if ((flags & O_ACCMODE) == O_RDONLY) {
    OpenPath(flags);
    Lock(fd_, LOCK_SH, LockClock::now() + kReadLockTimeout);
  } else {
    // The writer that had the lock may have put another file in this one's place.
    const LockClock::time_point deadline = LockClock::now() + kWriteLockTimeout;
    do {
      OpenPath(flags);
      if (LockClock::now() > deadline || !Lock(fd_, LOCK_EX, deadline)) {
        Fail("cannot write " + path_ +
             ": another program keeps it locked. Try again when it is done.");
      }
    } while (!IsAt(AT_FDCWD, path_));
    UndoInterruptedWrites(this);
  }
  Check(fstat(fd_, &status_), "examine", path_);
}

void RegularFile::OpenPath(int flags) {
  if (stat(path_.c_str(), &status_) == 0) RequireRegular(path_, status_);
  fd_ = OpenWithoutWaiting(path_, flags);
  if (const int error = errno; fd_.get() < 0) {
    FailWithAdvice(((flags & O_ACCMODE) == O_RDONLY ? "read " : "write ") + path_, error);
  }
  Check(fstat(fd_, &status_), "examine", path_);
  RequireRegular(path_, status_);
}

bool RegularFile::IsAt(int directory, const std::string& name) const {
  struct stat there;
  return fstatat(directory, name.c_str(), &there, 0) == 0 && there.st_dev == status_.st_dev &&
         there.st_ino == status_.st_ino;
}

std::string RegularFile::Read(size_t offset, size_t most) const {
  // Sizes the buffer by the file, because zeroing `most` bytes would take longer than reading a
  // small file.
  std::string bytes(size() > 0 ? std::min(most, size() - std::min(size(), offset) + 1) : most, 0);
  size_t filled = 0;
  while (filled < most) {
    if (filled == bytes.size()) bytes.resize(most);
    const ssize_t count = pread(fd_, &bytes[filled], bytes.size() - filled, offset + filled);
    if (Check(count, "read", path_) == 0) break;
    filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

MappedFile::MappedFile(int fd) {
  const size_t size = Check(lseek(fd, 0, SEEK_END), "measure a draft");
  if (size == 0) return;
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (start == MAP_FAILED) FailWithErrno("read a draft");
  bytes_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

Fd OpenWithoutWaiting(const std::string& path, int flags) {
  Fd file(open(path.c_str(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  // The file has a lease, which another worker takes for an instant before a rename.
  if (file.get() < 0 && errno == EWOULDBLOCK) {
    return Fd(open(path.c_str(), flags | O_NOCTTY | O_CLOEXEC));
  }
  return file;
}

void RefuseToWrite(const std::string& path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + path);
}

void FailAsUnchanged(const std::string& path, const std::system_error& refusal) {
  FailWithAdvice("write " + path, refusal.code().value(), " Nothing was changed.");
}

}  // namespace splox::jail

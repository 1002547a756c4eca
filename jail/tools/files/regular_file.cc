#include "jail/tools/files/regular_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "jail/descriptors.h"

namespace splox::jail {
namespace {

using namespace std::chrono_literals;

// Any program may hold a file's lock for good. Then a reader goes on without it.
constexpr auto kReaderPatience = 250ms;
constexpr auto kWriterPatience = 20s;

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

bool Lock(int fd, int kind, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (flock(fd, kind | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

bool WriteAt(int fd, size_t offset, std::string_view bytes) {
  return lseek(fd, offset, SEEK_SET) >= 0 && WriteAll(fd, bytes);
}

bool Reserve(int fd, size_t offset, size_t size) {
  return size == 0 || fallocate(fd, FALLOC_FL_KEEP_SIZE, offset, size) == 0 || errno == EOPNOTSUPP;
}

}  // namespace

RegularFile::RegularFile(std::string path, int flags) : path_(std::move(path)) {
  if (stat(path_.c_str(), &status_) == 0) RequireRegular(path_, status_);
  const bool writing = (flags & O_ACCMODE) != O_RDONLY;
  fd_ = Fd(open(path_.c_str(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666));
  if (const int error = errno; fd_.get() < 0) {
    FailWithAdvice((writing ? "write " : "read ") + path_, error);
  }
  if (!writing) {
    Lock(fd_, LOCK_SH, kReaderPatience);
  } else if (!Lock(fd_, LOCK_EX, kWriterPatience)) {
    Fail("cannot write " + path_ + ": another program keeps it locked. Try again when it is done.");
  }
  Check(fstat(fd_, &status_), "examine", path_);
  RequireRegular(path_, status_);
}

std::string RegularFile::Read(size_t offset, size_t most) const {
  // Clearing room for `most` would take longer than reading a small file.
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

void RegularFile::ReplaceFrom(size_t offset, std::string_view bytes) {
  const std::string saved = Read(offset, std::min(bytes.size(), size() - offset));
  // What needs new room comes first, so that a full disk is met before any old byte is touched.
  const bool grown = Reserve(fd_, offset, bytes.size()) &&
                     WriteAt(fd_, offset + saved.size(), bytes.substr(saved.size()));
  const bool done = grown && WriteAt(fd_, offset, bytes.substr(0, saved.size())) &&
                    ftruncate(fd_, offset + bytes.size()) == 0;
  const int error = errno;
  bool intact = true;
  if (!done) {
    intact = ftruncate(fd_, size()) == 0;
    if (grown && !WriteAt(fd_, offset, saved))
      intact = intact && Read(offset, saved.size()) == saved;
  }
  if ((status_.st_mode & (S_ISUID | S_ISGID)) != 0)
    fchmod(fd_, status_.st_mode);  // Writes clear them.
  if (done) return;
  FailWithAdvice("write " + path_, error,
                 intact ? " Nothing was changed." : " The file may be damaged: check it.");
}

}  // namespace splox::jail

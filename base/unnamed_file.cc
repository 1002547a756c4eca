#include "base/unnamed_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/descriptors.h"
#include "base/random.h"

namespace splox {
namespace {

std::string NewHiddenName() {
  return std::string(UnnamedFile::kHiddenPrefix) + std::to_string(RandomNumber());
}

}  // namespace

UnnamedFile::UnnamedFile(int directory, mode_t mode)
    : directory_(directory), fd_(openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode)) {
  if (fd_.get() >= 0 || errno != EOPNOTSUPP) return;
  std::string name = NewHiddenName();
  fd_ = Fd(openat(directory, name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
  if (fd_.get() >= 0) hidden_name_ = std::move(name);
}

UnnamedFile::~UnnamedFile() noexcept {
  if (!hidden_name_.empty()) unlinkat(directory_, hidden_name_.c_str(), 0);
}

bool UnnamedFile::Create(const std::string& name) {
  if (!Flush()) return false;
  if (Link(name)) return true;
  return errno == EPERM && Replace(name);  // The file system has no hard links.
}

bool UnnamedFile::Replace(const std::string& name) {
  if (!Flush()) return false;
  if (hidden_name_.empty()) {
    std::string hidden = NewHiddenName();
    if (!Link(hidden)) return false;
    hidden_name_ = std::move(hidden);
  }
  if (renameat(directory_, hidden_name_.c_str(), directory_, name.c_str()) < 0) return false;
  hidden_name_.clear();
  return true;
}

bool UnnamedFile::Link(const std::string& name) const {
  return linkat(AT_FDCWD, PathOf(fd_).c_str(), directory_, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// A network file system reports a failed write only when a descriptor is closed.
bool UnnamedFile::Flush() const { return hidden_name_.empty() || close(dup(fd_)) == 0; }

}  // namespace splox

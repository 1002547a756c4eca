// Writing a file whole or not at all.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/check.h"

namespace splox {

// A new file that gets its name only once it is whole, so that a writer which is killed leaves
// nothing. Where the file system has no such files (overlays before Linux 6.10, NFS), it has a
// hidden name until then. It needs /proc.
class UnnamedFile {
 public:
  static constexpr std::string_view kHiddenPrefix = ".splox-draft-";

  // `directory` must outlive it. On failure fd() is negative, and errno says why.
  UnnamedFile(int directory, mode_t mode);
  ~UnnamedFile() noexcept;
  UnnamedFile(const UnnamedFile&) = delete;

  int fd() const { return fd_; }

  // Each gives it a name in its directory, in one step, or returns false with errno set. The first
  // fails with EEXIST if the name is taken.
  bool Create(const std::string& name);
  bool Replace(const std::string& name);

 private:
  bool Link(const std::string& name) const;
  bool Flush() const;

  int directory_;
  Fd fd_;
  std::string hidden_name_;  // Or empty.
};

}  // namespace splox

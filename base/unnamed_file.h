// Writing a file whole or not at all.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/errors.h"

namespace splox {

// A new file that gets its name only once it is complete, so that a writer which is killed leaves
// nothing behind. Where the file system lacks O_TMPFILE (overlays before Linux 6.10, NFS), the file
// has a hidden name until then. It needs /proc.
class UnnamedFile {
 public:
  static constexpr std::string_view kHiddenPrefix = ".splox-draft-";

  // `directory` must outlive this object. On failure fd() is negative, and errno says why.
  UnnamedFile(int directory, mode_t mode);
  ~UnnamedFile() noexcept;
  UnnamedFile(const UnnamedFile&) = delete;

  int fd() const { return fd_; }

  // Each names the file atomically, or returns false with errno set. Create fails with EEXIST if
  // the name is taken.
  bool Create(const std::string& name);
  bool Replace(const std::string& name);

 private:
  bool Link(const std::string& name) const;
  bool Flush() const;

  int directory_;
  Fd fd_;
  std::string hidden_name_;  // Empty unless the file has a hidden name.
};

}  // namespace splox

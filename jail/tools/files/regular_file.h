#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "jail/check.h"

namespace splox::jail {

// An open regular file. It is locked, so that the tools of several workers take turns with it.
class RegularFile {
 public:
  // Anything else at `path` is refused without being opened.
  RegularFile(std::string path, int flags);

  const std::string& path() const { return path_; }
  int fd() const { return fd_; }

  // When it was opened. The files of /proc claim to be empty.
  size_t size() const { return status_.st_size; }

  // Fewer bytes only at the end of the file.
  std::string Read(size_t offset, size_t most) const;

  // Makes `bytes` all that follows `offset`, or fails and leaves the content as it was. It writes
  // in place, since a renamed copy would lose hard links, the owner, attributes and mounts of the
  // file.
  void ReplaceFrom(size_t offset, std::string_view bytes);

 private:
  std::string path_;
  Fd fd_;
  struct stat status_;
};

}  // namespace splox::jail

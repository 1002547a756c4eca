// Opens, locks and reads the files that the file tools work on, and words their errors.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>
#include <system_error>

#include "base/errors.h"

namespace splox::jail {

// An open regular file. It is locked, so that the tools of several workers take turns with it.
class RegularFile {
 public:
  // Anything else at `path` is refused without being opened.
  RegularFile(std::string path, int flags);

  const std::string& path() const { return path_; }
  int fd() const { return fd_; }
  const struct stat& status() const { return status_; }

  // The size when the file was opened. The files of /proc claim to be empty.
  size_t size() const { return status_.st_size; }

  // Returns fewer than `most` bytes only at the end of the file.
  std::string Read(size_t offset, size_t most) const;

  // Whether that name in `directory` still leads to this file.
  bool IsAt(int directory, const std::string& name) const;

 private:
  void OpenPath(int flags);

  std::string path_;
  Fd fd_;
  struct stat status_;
};

// All the bytes of a file that nobody else changes.
class MappedFile {
 public:
  explicit MappedFile(int fd);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// Opens even a FIFO at once. On failure the result holds no descriptor, and errno says why.
Fd OpenWithoutWaiting(const std::string& path, int flags);

// Throws errno as a std::system_error.
[[noreturn]] void RefuseToWrite(const std::string& path);

// Fails with the error that RefuseToWrite threw, in words for a model.
[[noreturn]] void FailAsUnchanged(const std::string& path, const std::system_error& refusal);

}  // namespace splox::jail

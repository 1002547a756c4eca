#include "images/unpack/file_copier.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/descriptors.h"

namespace splox::images {

struct statx ExamineEntry(int directory, const std::string& name, const std::string& path) {
  struct statx status;
  Check(statx(directory, name.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &status), "examine",
        path);
  return status;
}

Fd FileCopier::Copy(int from, const std::string& name, const std::string& path,
                    const struct statx& status) {
  Draft::Attributes attributes{static_cast<mode_t>(status.stx_mode & ALLPERMS),
                               status.stx_uid,
                               status.stx_gid,
                               {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec}};
  if (adjust_) adjust_(attributes);
  const auto open = [&](int flags) {
    Fd file = CheckFd(openat(from, name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK), "read", path);
    attributes.extended = ReadPortableAttributes(file);
    return file;
  };
  if (S_ISDIR(status.stx_mode)) {
    Fd directory = open(O_DIRECTORY);
    draft_.AddDirectory(path, attributes);
    return directory;
  }
  if (S_ISLNK(status.stx_mode)) {
    std::string target(PATH_MAX, '\0');
    target.resize(Check(readlinkat(from, name.c_str(), target.data(), PATH_MAX), "read", path));
    draft_.AddSymlink(path, target, attributes);
  } else if (S_ISFIFO(status.stx_mode)) {
    draft_.AddFifo(path, attributes);
  } else if (!S_ISREG(status.stx_mode)) {
    draft_.Remove(path);
  } else if (const std::string first = FirstNameOf(status, path); first != path) {
    draft_.AddHardLink(path, first);
  } else {
    const Fd file = open(O_RDONLY);
    CopyFile(file, path, static_cast<off_t>(status.stx_size), attributes);
  }
  return {};
}

std::string FileCopier::FirstNameOf(const struct statx& status, const std::string& path) {
  if (status.stx_nlink == 1) return path;
  return linked_.try_emplace({status.stx_dev_minor, status.stx_ino}, path).first->second;
}

void FileCopier::CopyFile(int from, const std::string& path, off_t size,
                          const Draft::Attributes& attributes) {
  Fd file = draft_.BeginFile(path);
  for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
    const off_t run = std::min<off_t>(lseek(from, at, SEEK_HOLE) - at, std::ssize(buffer_));
    const size_t count = Check(pread(from, buffer_.data(), run, at), "read", path);
    if (count == 0) break;
    draft_.Write(file, path, {buffer_.data(), count}, at);
    at += static_cast<off_t>(count);
    progress_ += count;
  }
  draft_.CloseFile(std::move(file), path, size, attributes);
}

}  // namespace splox::images

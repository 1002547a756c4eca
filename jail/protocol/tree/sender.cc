#include "jail/protocol/tree/sender.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <memory>
#include <vector>

#include "base/errors.h"

namespace splox::tree {
namespace {

namespace fs = std::filesystem;

// The estimate is only for showing progress, so unreadable entries are skipped.
uint64_t EstimateBytes(const std::string& path) {
  std::error_code error;
  const auto size = [](const fs::directory_entry& entry) {
    struct stat status;
    return lstat(entry.path().c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size
                                                                                : 0;
  };
  uint64_t bytes = size(fs::directory_entry(path, error));
  if (fs::is_symlink(path, error)) return bytes;
  for (fs::recursive_directory_iterator each(path, error); !error && each != end(each);
       each.increment(error)) {
    bytes += size(*each);
  }
  return bytes;
}

struct Entry {
  int parent;
  std::string name;  // In `parent`.
  std::string path;  // For messages.
  size_t depth;
};

class Sender {
 public:
  Sender(int stream, const Watcher& watcher) : stream_(stream), watcher_(watcher) {}

  Tally SendAll(const std::string& path) {
    tally_.expected_bytes = EstimateBytes(path);
    Put(stream_, EncodeRecord({.kind = Kind::kBegin, .size = tally_.expected_bytes}, ""));
    SendEntry({AT_FDCWD, path, path, 0});
    return tally_;
  }

 private:
  void SendEntry(const Entry& entry) {
    struct stat status;
    Check(fstatat(entry.parent, entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "read",
          entry.path);
    if (S_ISREG(status.st_mode)) {
      SendFile(entry);
    } else if (S_ISDIR(status.st_mode)) {
      SendDirectory(entry, status);
    } else if (S_ISLNK(status.st_mode)) {
      SendLink(entry, status);
    } else if (entry.depth == 0) {
      Fail("cannot copy " + entry.path + ": it is not a file, directory or link");
    } else {
      Announce(Kind::kSkipped, entry, status, 0);
      ++tally_.skipped;
      watcher_.on_skipped(entry.path);
    }
    watcher_.on_progress(tally_);
  }

  void SendFile(const Entry& entry) {
    const Fd file = OpenEntry(entry, O_NONBLOCK);
    struct stat status;
    Check(fstat(file, &status), "read", entry.path);
    Announce(Kind::kFile, entry, status, status.st_size);
    for (uint64_t left = status.st_size; left > 0;) {
      const size_t count =
          Check(read(file, buffer_.data(), std::min(left, buffer_.size())), "read", entry.path);
      if (count == 0) Fail(entry.path + " became shorter while it was copied. Try again.");
      Put(stream_, {buffer_.data(), count});
      left -= count;
      tally_.bytes += count;
      watcher_.on_progress(tally_);
    }
    ++tally_.files;
  }

  void SendLink(const Entry& entry, const struct stat& status) {
    const size_t size = Check(
        readlinkat(entry.parent, entry.name.c_str(), buffer_.data(), PATH_MAX), "read", entry.path);
    Announce(Kind::kLink, entry, status, size);
    Put(stream_, {buffer_.data(), size});
    ++tally_.links;
  }

  void SendDirectory(const Entry& entry, const struct stat& status) {
    if (entry.depth >= kDeepest) Fail("cannot copy " + entry.path + ": it is 256 directories deep");
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(
        fdopendir(OpenEntry(entry, O_DIRECTORY).release()), closedir);
    if (!directory) FailWithErrno("list", entry.path);
    std::vector<std::string> names;
    for (errno = 0; const dirent* each = readdir(directory.get()); errno = 0) {
      if (!NameOfCopy(each->d_name).empty()) names.emplace_back(each->d_name);
    }
    if (errno != 0) FailWithErrno("list", entry.path);
    std::ranges::sort(names);
    Announce(Kind::kDirectory, entry, status, 0);
    for (const std::string& name : names) {
      SendEntry({dirfd(directory.get()), name, fs::path(entry.path) / name, entry.depth + 1});
    }
    Put(stream_, EncodeRecord({.kind = Kind::kLeave}, ""));
    ++tally_.directories;
  }

  static Fd OpenEntry(const Entry& entry, int flags) {
    flags |= O_RDONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC;
    return CheckFd(openat(entry.parent, entry.name.c_str(), flags), "read", entry.path);
  }

  void Announce(Kind kind, const Entry& entry, const struct stat& status, uint64_t size) {
    const Header header{.kind = kind,
                        .mode = status.st_mode & ALLPERMS,
                        .seconds = status.st_mtim.tv_sec,
                        .nanoseconds = static_cast<uint32_t>(status.st_mtim.tv_nsec),
                        .size = size};
    Put(stream_, EncodeRecord(header, entry.depth == 0 ? "" : entry.name));
  }

  int stream_;
  const Watcher& watcher_;
  Tally tally_;
  std::vector<char> buffer_ = std::vector<char>(kChunkBytes);
};

}  // namespace

Tally Send(const std::string& path, int stream, const Watcher& watcher) {
  return Sender(stream, watcher).SendAll(path);
}

}  // namespace splox::tree

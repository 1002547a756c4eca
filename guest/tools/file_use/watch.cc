#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/unnamed_file.h"
#include "guest/tools/file_use/entries.h"

namespace splox::jail {
namespace {

constexpr struct {
  uint32_t mask;
  const char* name;
} kWatchedEvents[] = {{IN_CREATE | IN_MOVED_TO, "create"},
                      {IN_MODIFY, "write"},
                      {IN_DELETE, "remove"},
                      {IN_MOVED_FROM, "rename"},
                      {IN_ATTRIB, "chmod"}};

// The kernel reports a file that has no name yet as "#" and the number of its inode.
bool IsUnnamed(std::string_view name, const std::string& path) {
  return name.size() > 1 && name[0] == '#' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos &&
         faccessat(AT_FDCWD, path.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) < 0;
}

class DirectoryWatch {
 public:
  DirectoryWatch(EntryWriter& writer, const std::string& top, bool recursive)
      : writer_(writer), recursive_(recursive), inotify_(inotify_init1(IN_CLOEXEC)) {
    if (inotify_.get() < 0 || (top_ = Add(top)) < 0) RefuseWithErrno(top);
    writer_.WriteLine(writer_.Describe(top));
  }

  int fd() const { return inotify_; }

  // Returns whether the directory is still there.
  bool Report() {
    alignas(inotify_event) char buffer[16 << 10];
    const ssize_t count = Check(read(inotify_, buffer, sizeof buffer), "watch");
    for (const char* at = buffer; at < buffer + count;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      at += sizeof event + event.len;
      if ((event.mask & IN_Q_OVERFLOW) != 0) Fail("changes came faster than they were read");
      if ((event.mask & IN_IGNORED) != 0) paths_.erase(event.wd);
      if (event.len > 0 && paths_.contains(event.wd)) Report(event);
    }
    return paths_.contains(top_);
  }

 private:
  void Report(const inotify_event& event) {
    const std::string path = std::filesystem::path(paths_[event.wd]) / event.name;
    // A temporary file is not reported, and its rename over a file is reported as a write of that
    // file.
    if (std::string_view(event.name).starts_with(UnnamedFile::kHiddenPrefix)) {
      if (event.cookie != 0) draft_cookies_.insert(event.cookie);
      return;
    }
    if (IsUnnamed(event.name, path)) return;
    const uint32_t happened = draft_cookies_.erase(event.cookie) > 0 ? IN_MODIFY : event.mask;
    const bool is_new = (happened & kWatchedEvents[0].mask) != 0;
    if (recursive_ && is_new && (event.mask & IN_ISDIR) != 0) Add(path);
    for (const auto& [mask, name] : kWatchedEvents) {
      if ((happened & mask) == 0) continue;
      Result line = writer_.TryDescribe(path);
      line["path"] = path;
      line["event"] = name;
      writer_.WriteLine(line);
    }
  }

  int Add(const std::string& path) {
    uint32_t mask = IN_ONLYDIR;
    for (const auto& event : kWatchedEvents) mask |= event.mask;
    const int watch = inotify_add_watch(inotify_, path.c_str(), mask);
    if (watch < 0 && errno == ENOSPC) RefuseWithErrno("fs.inotify.max_user_watches");
    if (watch < 0) return watch;
    paths_[watch] = path;
    std::error_code gone;
    for (const auto& child : std::filesystem::directory_iterator(recursive_ ? path : "", gone)) {
      if (child.is_directory(gone) && !child.is_symlink(gone)) Add(child.path());
    }
    return watch;
  }

  EntryWriter& writer_;
  const bool recursive_;
  const Fd inotify_;
  std::map<int, std::string> paths_;
  std::set<uint32_t> draft_cookies_;  // Of renames whose second event is still to come.
  int top_ = -1;
};

}  // namespace

void WatchDirectory(Call& call, EntryWriter& writer, const std::string& path, bool recursive) {
  DirectoryWatch watch(writer, path, recursive);
  do {
    call.Await(watch.fd(), POLLIN);
  } while (watch.Report());
}

}  // namespace splox::jail

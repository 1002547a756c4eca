#include "images/unpack/changes.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/descriptors.h"
#include "base/exec_prelude.h"
#include "images/unpack/walk.h"

namespace splox::images {
namespace {

constexpr off_t kLargestPatchedFile = 1 << 20;
constexpr size_t kMostPatchBytes = 32 << 20;  // For all files together.
constexpr size_t kBatchBytes = 256 << 10;
constexpr off_t kComparedAtOnce = 256 << 10;

bool HaveSameBytes(int one, int other) {
  bool same = true;
  std::string ours, theirs;
  const auto compare = [&](off_t at, off_t end) {
    for (; same && at < end; at += kComparedAtOnce) {
      const size_t count = std::min(end - at, kComparedAtOnce);
      same = ReadAt(one, at, count, ours) == ReadAt(other, at, count, theirs);
    }
  };
  ForEachDataRun(one, compare);
  ForEachDataRun(other, compare);
  return same;
}

// Quotes the path as git does, so that no name can pass for a line of the patch.
std::string Label(const char* side, const std::string& path, const Entry* entry) {
  if (entry == nullptr || !entry->Is(S_IFREG)) return "/dev/null";
  std::string label = side;
  for (const unsigned char c : path) {
    char octal[5];
    snprintf(octal, sizeof octal, "\\%03o", c);
    label += c < ' ' || c == 0x7f || c == '"' || c == '\\' ? octal
                                                           : std::string(1, static_cast<char>(c));
  }
  return label.find_first_of("\\ ") == std::string::npos ? label : '"' + label + '"';
}

// Avoids running diff for each of the thousands of files that an installer adds.
std::string WholeFileHunk(char sign, std::string_view text) {
  std::string lines;
  size_t count = 0;
  for (size_t end; !text.empty(); text.remove_prefix(end), ++count) {
    end = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.append(1, sign).append(text.substr(0, end));
  }
  if (!lines.ends_with('\n')) lines += "\n\\ No newline at end of file\n";
  const std::string range = "1," + std::to_string(count);
  return (sign == '+' ? "@@ -0,0 +" + range : "@@ -" + range + " +0,0") + " @@\n" + lines;
}

std::string Hunks(const std::string& before, const std::string& after) {
  if (before.empty()) return WholeFileHunk('+', after);
  if (after.empty()) return WholeFileHunk('-', before);
  const Fd old = MakeMemoryFile("before", before), now = MakeMemoryFile("after", after);
  const Fd output = MakeMemoryFile("patch", "");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  KJ_DEFER(posix_spawn_file_actions_destroy(&actions));
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  for (const int fd : {old.get(), now.get()}) posix_spawn_file_actions_adddup2(&actions, fd, fd);
  const std::vector<std::string> argv{"diff", "-au", PathOf(old), PathOf(now)};
  pid_t pid;
  errno = posix_spawnp(&pid, "diff", &actions, nullptr, ExecArray(argv).data(), environ);
  if (errno != 0) FailWithErrno("run diff, from the package diffutils");
  int status;
  Check(waitpid(pid, &status, 0), "wait for diff");
  const std::string patch = ReadFile(PathOf(output));
  if (status != W_EXITCODE(1, 0)) Fail("diff failed with status " + std::to_string(status));
  return patch.substr(patch.find("\n@@") + 1);
}

std::string KindOf(const Entry& entry, const std::string& path) {
  if (entry.Is(S_IFLNK)) return "link to " + entry.Target(path);
  return entry.Is(S_IFDIR) ? "directory" : entry.Is(S_IFIFO) ? "FIFO" : "file";
}

std::string ModeOf(const Entry& entry) {
  char mode[8];
  snprintf(mode, sizeof mode, "%o", entry.status.stx_mode & ALLPERMS);
  return mode;
}

std::string OwnerOf(const Entry& entry) {
  return std::to_string(entry.status.stx_uid) + ":" + std::to_string(entry.status.stx_gid);
}

class ChangeFinder {
 public:
  ChangeFinder(const UnpackRequest& request, const std::function<void(Changes)>& report)
      : request_(request), report_(report) {}

  bool Visit(const std::string& path, const Entry* before, const Entry* after) {
    if (!(path + "/").starts_with(request_.name() + "/")) {
      return request_.name().starts_with(path + "/");
    }
    if (after != nullptr && after->is_untouched) return false;
    change_.Clear();
    const bool too_deep = path.size() >= PATH_MAX;
    const Entry& either = after ? *after : *before;
    if (too_deep) Note("its path is too long to look further");
    if (too_deep || (before && after ? Differ(path, *before, *after) : Matters(path, either))) {
      if (request_.patches()) AddPatch(path, before, after);
      change_.set_path(path);
      change_.set_was_there(before != nullptr);
      change_.set_is_there(after != nullptr);
      batch_bytes_ += change_.ByteSizeLong();
      *batch_.add_list() = std::move(change_);
      if (batch_bytes_ >= kBatchBytes) Send();
    }
    return !too_deep;
  }

  void Send() {
    batch_bytes_ = 0;
    if (batch_.list_size() > 0) report_(std::exchange(batch_, {}));
  }

 private:
  // Whether to report an entry that only one side has. A directory with entries is left out, since
  // its entries are reported.
  bool Matters(const std::string& path, const Entry& entry) {
    if (!entry.Is(S_IFREG)) Note(KindOf(entry, path));
    return !entry.Is(S_IFDIR) || entry.is_empty;
  }

  bool Differ(const std::string& path, const Entry& before, const Entry& after) {
    const auto compare = [&](const char* what, const std::string& old, const std::string& now) {
      if (old != now) Note(what + old + " → " + now);
    };
    compare("", KindOf(before, path), KindOf(after, path));
    if (!change_.note().empty()) return true;
    compare("mode ", ModeOf(before), ModeOf(after));
    compare("owner ", OwnerOf(before), OwnerOf(after));
    return !change_.note().empty() || !HaveSameContent(path, &before, &after);
  }

  static bool HaveSameContent(const std::string& path, const Entry* before, const Entry* after) {
    const off_t size = ContentBytes(before);
    return size == ContentBytes(after) &&
           (size == 0 || HaveSameBytes(before->Open(path), after->Open(path)));
  }

  static off_t ContentBytes(const Entry* entry) {
    return entry != nullptr && entry->Is(S_IFREG) ? entry->size() : 0;
  }

  void AddPatch(const std::string& path, const Entry* before, const Entry* after) {
    if (HaveSameContent(path, before, after)) return;
    if (std::max(ContentBytes(before), ContentBytes(after)) > kLargestPatchedFile) {
      return Note("not shown: larger than 1 MiB");
    }
    if (patch_bytes_ >= kMostPatchBytes) return Note("not shown: the diff has reached 32 MiB");
    std::string old, now;
    if (ContentBytes(before) > 0) ReadAt(before->Open(path), 0, before->size(), old);
    if (ContentBytes(after) > 0) ReadAt(after->Open(path), 0, after->size(), now);
    if ((old + now).find('\0') != std::string::npos) return Note("binary");
    change_.set_patch("--- " + Label("a", path, before) + "\n+++ " + Label("b", path, after) +
                      "\n" + Hunks(old, now));
    patch_bytes_ += change_.patch().size();
  }

  void Note(const std::string& note) {
    change_.mutable_note()->append(change_.note().empty() ? "" : ", ").append(note);
  }

  const UnpackRequest& request_;
  const std::function<void(Changes)>& report_;
  Changes::Change change_;
  Changes batch_;
  size_t batch_bytes_ = 0;
  size_t patch_bytes_ = 0;
};

}  // namespace

void FindChanges(int before, int after, const UnpackRequest& request,
                 const std::function<void(Changes)>& report) {
  ChangeFinder finder(request, report);
  WalkDifferences(before, after, std::bind_front(&ChangeFinder::Visit, &finder));
  finder.Send();
}

}  // namespace splox::images

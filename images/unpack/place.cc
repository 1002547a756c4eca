#include "images/unpack/place.h"

#include <fcntl.h>

#include <filesystem>

#include "base/descriptors.h"
#include "base/root_glob.h"
#include "base/wording.h"
#include "images/unpack/extract.h"
#include "images/unpack/file_copier.h"
#include "jail/protocol/accounts.h"

namespace splox::images {
namespace {

struct PlacedOwner {
  uint32_t uid;
  uint32_t gid;
};

// Without a group, a name has its own group, and a number the group of the same number.
std::optional<PlacedOwner> FindOwner(const Draft& draft, const std::string& owner) {
  if (owner.empty()) return std::nullopt;
  const auto text_of = [&](const char* path) {
    return jail::ReadAccountFile(TryOpenInRoot(draft.root(), path, O_RDONLY | O_NONBLOCK));
  };
  const jail::Login login =
      jail::Accounts(text_of("/etc/passwd"), text_of("/etc/group")).FindLogin(owner);
  const bool is_number = owner.find_first_not_of("0123456789") == std::string::npos;
  return PlacedOwner{login.uid, is_number ? login.uid : login.gid};
}

class Placer {
 public:
  Placer(int source, const Placement& placement, Draft& draft, std::atomic<uint64_t>& progress)
      : source_(source),
        placement_(placement),
        owner_(FindOwner(draft, placement.owner())),
        draft_(draft),
        progress_(progress) {}

  void Run() {
    const std::string destination = TarReader::CleanPath(placement_.destination().c_str());
    std::vector<std::string> paths;
    for (const std::string& pattern : placement_.sources()) {
      const std::vector<std::string> found = GlobInRoot(source_, pattern);
      if (found.empty() && !HasWildcard(pattern))
        Fail("there is no file " + Quoted(pattern) + " to copy.");
      paths.insert(paths.end(), found.begin(), found.end());
    }
    const bool is_directory = placement_.destination().ends_with('/') || IsDirectory(destination);
    if (paths.size() > 1 && !is_directory)
      Fail("several files can be copied only into a directory. End the destination with \"/\".");
    if (is_directory) MakeDirectories(destination);
    for (const std::string& path : paths) Place(path, destination, is_directory);
  }

 private:
  bool IsDirectory(const std::string& path) const {
    return TryOpenInRoot(draft_.root(), path + "/", O_PATH | O_DIRECTORY).get() >= 0;
  }

  void MakeDirectories(const std::string& path) {
    if (IsDirectory(path)) return;
    if (errno != ENOENT) Fail(path + " is no directory.");
    MakeDirectories(path.substr(0, path.rfind('/')));
    const PlacedOwner owner = owner_.value_or(PlacedOwner());
    draft_.AddDirectory(path, {0755, owner.uid, owner.gid});
  }

  // A source that is itself a link is followed.
  void Place(const std::string& path, const std::string& destination, bool is_directory) {
    const Fd found = CheckFd(TryOpenInRoot(source_, path, O_PATH).release(), "copy", path);
    const std::filesystem::path real = std::filesystem::read_symlink(PathOf(found));
    const struct statx status = ExamineEntry(AT_FDCWD, real, path);
    if (S_ISDIR(status.stx_mode)) {
      MakeDirectories(destination);
      return CopyEntries(found, destination);
    }
    if (placement_.extracts() && S_ISREG(status.stx_mode) && TryToExtract(real, destination))
      return;
    const std::string target =
        is_directory ? destination + path.substr(path.rfind('/')) : destination;
    MakeDirectories(target.substr(0, target.rfind('/')));
    files_.Copy(AT_FDCWD, real, target, status);
  }

  void CopyEntries(int from, const std::string& directory) {
    for (const Child& child : ListChildren(from, directory)) {
      const std::string target = directory + "/" + child.name;
      const struct statx status = ExamineEntry(from, child.name, target);
      const bool is_directory =
          TryOpenInRoot(draft_.root(), target, O_PATH | O_DIRECTORY | O_NOFOLLOW).get() >= 0;
      if (is_directory && !S_ISDIR(status.stx_mode))
        Fail("a file cannot replace the directory " + target + ".");
      // A link to a directory stays, as /bin does where it leads to /usr/bin.
      const Fd below = S_ISDIR(status.stx_mode) && !is_directory && IsDirectory(target)
                           ? CheckFd(openat(from, child.name.c_str(), O_PATH), "read", target)
                           : files_.Copy(from, child.name, target, status);
      if (below.get() >= 0) CopyEntries(below, target);
    }
  }

  // Only its content tells whether a file is an archive.
  bool TryToExtract(const std::string& file, const std::string& destination) {
    std::optional<TarReader> tar;
    const auto open = [&] {
      tar.emplace(Decoder::Start(Open(file, O_RDONLY), UINT64_MAX, progress_), Ending::kDigested);
    };
    if (kj::runCatchingExceptions(open) != nullptr || tar->entry() == nullptr) return false;
    MakeDirectories(destination);
    ExtractBelow(*tar, destination, draft_, adjust_);
    return true;
  }

  const int source_;
  const Placement& placement_;
  const std::optional<PlacedOwner> owner_;
  Draft& draft_;
  std::atomic<uint64_t>& progress_;
  const Draft::Adjust adjust_ = [this](Draft::Attributes& attributes) {
    if (placement_.mode() >= 0) attributes.mode = placement_.mode() & ALLPERMS;
    if (!owner_) return;
    attributes.uid = owner_->uid;
    attributes.gid = owner_->gid;
  };
  FileCopier files_{draft_, progress_, adjust_};
};

}  // namespace

void PlaceFiles(int source, const Placement& placement, Draft& draft,
                std::atomic<uint64_t>& progress) {
  Placer(source, placement, draft, progress).Run();
}

}  // namespace splox::images

#include "images/unpack/extract.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include <memory>
#include <sstream>
#include <unordered_set>
#include <utility>

#include "jail/descriptors.h"

namespace splox::images {
namespace {

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";
constexpr char kPadding[3 * 512] = {};

// Empty for the root.
std::string CleanPath(const char* given) {
  if (given == nullptr) Fail("it is damaged: an entry has no name");
  std::string path;
  std::istringstream parts(given);
  for (std::string part; std::getline(parts, part, '/');) {
    if (part == "..") Fail("the path " + std::string(given) + " has \"..\"");
    if (!part.empty() && part != ".") path += "/" + part;
  }
  return path;
}

class Extractor {
 public:
  Extractor(Decoder& stream, Ending ending, Draft& draft)
      : stream_(stream), draft_(draft), needs_padding_(ending == Ending::kDigested) {
    archive_read_support_format_tar(reader_.get());
    Checked(archive_read_open(reader_.get(), this, nullptr, Supply, nullptr));
  }

  // Returns where the end marker is, or should be.
  uint64_t Run() {
    for (archive_entry* entry;
         Checked(archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF;) {
      is_tar_ = true;
      if (const std::string path = CleanPath(archive_entry_pathname(entry)); !path.empty()) {
        Apply(path, entry);
      }
    }
    return archive_read_header_position(reader_.get());
  }

 private:
  static la_ssize_t Supply(archive*, void* self, const void** block) {
    Extractor& extractor = *static_cast<Extractor*>(self);
    try {
      std::string_view bytes = extractor.stream_.Next();
      extractor.is_empty_ &= bytes.empty();
      if (bytes.empty() && std::exchange(extractor.needs_padding_, false)) {
        bytes = {kPadding, sizeof kPadding};
      }
      *block = bytes.data();
      return std::ssize(bytes);
    } catch (...) {
      extractor.failure_ = CurrentFailure();
      return ARCHIVE_FATAL;
    }
  }

  // In the C locale, a name that is not ASCII gives a warning and arrives untouched.
  int Checked(int result) {
    if (!failure_.empty()) Fail(failure_);
    if (result >= ARCHIVE_OK || result == ARCHIVE_WARN) return result;
    if (is_empty_) Fail("it is empty");
    if (!is_tar_) Fail("it is not a tar archive, plain or with gzip, zstd, xz or bzip2");
    const char* cause = archive_error_string(reader_.get());
    Fail(std::string("it is cut short or damaged: ") + (cause ? cause : "it ends early"));
  }

  void Apply(const std::string& path, archive_entry* entry) {
    const std::string parent = path.substr(0, path.rfind('/'));
    const std::string name = path.substr(parent.size() + 1);
    if (name == kOpaque) {
      NoteOwn(parent);
      return RemoveInheritedBelow(parent);
    }
    if (name.starts_with(kWhiteout)) {
      const std::string hidden = CleanPath(name.c_str() + kWhiteout.size());
      if (!hidden.empty()) RemoveInherited(parent + hidden);
      return;
    }
    NoteOwn(path);
    Add(path, entry);
  }

  void Add(const std::string& path, archive_entry* entry) {
    const Draft::Attributes attributes{
        archive_entry_perm(entry) & ALLPERMS,
        archive_entry_uid(entry),
        archive_entry_gid(entry),
        {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)}};
    if (const char* linked = archive_entry_hardlink(entry)) {
      if (const std::string target = CleanPath(linked); !devices_.contains(target)) {
        if (!own_.contains(target)) draft_.CountCopyOf(target);
        draft_.AddHardLink(path, target);
      }
      return;
    }
    switch (archive_entry_filetype(entry)) {
      case AE_IFREG:
        return AddFile(path, archive_entry_size(entry), attributes);
      case AE_IFDIR:
        return draft_.AddDirectory(path, attributes);
      case AE_IFLNK: {
        const char* target = archive_entry_symlink(entry);
        return draft_.AddSymlink(path, target ? target : "", attributes);
      }
      case AE_IFIFO:
        return draft_.AddFifo(path, attributes);
      default:
        devices_.insert(path);
        return draft_.Remove(path);
    }
  }

  void AddFile(const std::string& path, int64_t size, const Draft::Attributes& attributes) {
    Fd file = draft_.BeginFile(path);
    const void* block;
    size_t count;
    la_int64_t offset;
    while (Checked(archive_read_data_block(reader_.get(), &block, &count, &offset)) !=
           ARCHIVE_EOF) {
      draft_.Write(file, path, {static_cast<const char*>(block), count}, offset);
    }
    draft_.CloseFile(std::move(file), path, size, attributes);
  }

  void NoteOwn(std::string path) {
    while (!path.empty() && own_.insert(path).second) path.erase(path.rfind('/'));
  }

  // A whiteout hides only what lower layers have, wherever in the archive it stands.
  void RemoveInherited(const std::string& path) {
    own_.contains(path) ? RemoveInheritedBelow(path) : draft_.Remove(path);
  }

  void RemoveInheritedBelow(const std::string& path) {
    const Fd directory =
        TryOpenInRoot(draft_.root(), path.empty() ? "/" : path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (directory.get() < 0) return;
    for (const Child& child : ListChildren(directory, path))
      RemoveInherited(path + "/" + child.name);
  }

  Decoder& stream_;
  Draft& draft_;
  bool needs_padding_;
  const std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
  std::string failure_;
  bool is_empty_ = true;
  bool is_tar_ = false;
  std::unordered_set<std::string> own_;
  std::unordered_set<std::string> devices_;
};

}  // namespace

void Extract(Decoder& stream, Ending ending, Draft& draft) {
  const uint64_t end = Extractor(stream, ending, draft).Run();
  while (!stream.Next().empty()) continue;
  if (ending == Ending::kDigested) return;
  if (end == 0) Fail("it is empty");
  if (end >= stream.bytes()) Fail("it is cut short: it lacks a tar archive's end marker");
}

}  // namespace splox::images

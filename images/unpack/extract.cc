#include "images/unpack/extract.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

#include <optional>
#include <unordered_set>

#include "base/descriptors.h"
#include "images/digest.h"
#include "images/places.h"

namespace splox::images {
namespace {

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

bool IsInPart(const std::string& path, const std::string& name) {
  return path.starts_with("/" + name + "/");
}

class Extractor {
 public:
  Extractor(TarReader& tar, Draft& draft) : tar_(tar), draft_(draft) {}

  void ApplyLayer() {
    for (; tar_.entry() != nullptr; tar_.Advance()) {
      if (!tar_.path().empty()) Apply(tar_.path(), tar_.entry());
    }
  }

  void AddBelow(const std::string& directory, Draft::Adjust adjust) {
    below_ = directory;
    adjust_ = std::move(adjust);
    for (; tar_.entry() != nullptr; tar_.Advance()) {
      if (!tar_.path().empty()) Add(*own_.insert(below_ + tar_.path()).first, tar_.entry());
    }
  }

  std::string ApplyPart(const std::string& name) {
    part_ = name;
    digest_.emplace();
    for (; IsInPart(tar_.path(), name); tar_.Advance()) {
      const std::string path = WithinPart(tar_.path());
      own_.insert(path);
      AddToDigest(path);
      Add(path, tar_.entry());
    }
    return digest_->Finish();
  }

 private:
  std::string WithinPart(const std::string& path) const {
    if (part_.empty()) return below_ + path;
    if (!IsInPart(path, part_)) Fail("it is damaged: a link leads to " + path);
    return path.substr(1 + part_.size());
  }

  void AddToDigest(std::string_view bytes) {
    if (digest_) digest_->Add(std::to_string(bytes.size()) + ":").Add(bytes);
  }

  Draft::Attributes ReadAttributes(archive_entry* entry) {
    Draft::Attributes attributes{archive_entry_perm(entry) & ALLPERMS,
                                 archive_entry_uid(entry),
                                 archive_entry_gid(entry),
                                 {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)}};
    if (adjust_) adjust_(attributes);
    AddToDigest(kj::str(archive_entry_mode(entry), " ", attributes.uid, " ", attributes.gid, " ",
                        archive_entry_size(entry))
                    .cStr());
    const char* name;
    const void* value;
    size_t size;
    for (archive_entry_xattr_reset(entry);
         archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK;) {
      if (!IsPortableAttribute(name)) continue;
      AddToDigest(name);
      AddToDigest(attributes.extended[name].assign(static_cast<const char*>(value), size));
    }
    return attributes;
  }

  void Apply(const std::string& path, archive_entry* entry) {
    const std::string parent = path.substr(0, path.rfind('/'));
    const std::string name = path.substr(parent.size() + 1);
    if (name == kOpaque) {
      NoteOwn(parent);
      return RemoveInheritedBelow(parent);
    }
    if (name.starts_with(kWhiteout)) {
      const std::string hidden = TarReader::CleanPath(name.c_str() + kWhiteout.size());
      if (!hidden.empty()) RemoveInherited(parent + hidden);
      return;
    }
    NoteOwn(path);
    Add(path, entry);
  }

  void Add(const std::string& path, archive_entry* entry) {
    const Draft::Attributes attributes = ReadAttributes(entry);
    if (const char* linked = archive_entry_hardlink(entry)) {
      const std::string target = WithinPart(TarReader::CleanPath(linked));
      AddToDigest(target);
      if (!devices_.contains(target)) {
        if (!own_.contains(target)) draft_.CountCopyOf(target);
        draft_.AddHardLink(path, target);
        devices_.erase(path);
      }
      return;
    }
    devices_.erase(path);
    switch (archive_entry_filetype(entry)) {
      case AE_IFREG:
        if (IsPatch(entry)) return PatchFile(path, archive_entry_size(entry), attributes);
        return AddFile(path, archive_entry_size(entry), attributes);
      case AE_IFDIR:
        return draft_.AddDirectory(path, attributes);
      case AE_IFLNK: {
        const char* target = archive_entry_symlink(entry);
        AddToDigest(target ? target : "");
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
    std::optional<Digest> content;
    if (digest_) content.emplace();
    int64_t expected = 0;
    tar_.ReadData([&](std::string_view bytes, int64_t offset) {
      if (offset != expected) AddToDigest(kj::str("hole ", expected, " ", offset).cStr());
      expected = offset + std::ssize(bytes);
      if (content) content->Add(bytes);
      draft_.Write(file, path, bytes, offset);
    });
    if (content) AddToDigest(content->Finish());
    draft_.CloseFile(std::move(file), path, size, attributes);
  }

  bool IsPatch(archive_entry* entry) const {
    const char* name;
    const void* value;
    size_t size;
    for (archive_entry_xattr_reset(entry);
         !part_.empty() && archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK;) {
      if (std::string_view(name) == kPatchAttribute) return true;
    }
    return false;
  }

  void PatchFile(const std::string& path, int64_t size, const Draft::Attributes& attributes) {
    Fd file = draft_.BeginPatch(path, size);
    tar_.ReadData(
        [&](std::string_view bytes, int64_t offset) { draft_.Patch(file, path, bytes, offset); });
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

  TarReader& tar_;
  Draft& draft_;
  std::string part_;
  std::string below_;
  Draft::Adjust adjust_;
  std::optional<Digest> digest_;  // Of a part.
  std::unordered_set<std::string> own_;
  std::unordered_set<std::string> devices_;
};

}  // namespace

void Extract(Decoder& stream, Ending ending, Draft& draft) {
  TarReader tar(stream, ending);
  Extractor(tar, draft).ApplyLayer();
  tar.Finish();
}

void ExtractBelow(TarReader& tar, const std::string& directory, Draft& draft,
                  Draft::Adjust adjust) {
  Extractor(tar, draft).AddBelow(directory, std::move(adjust));
}

std::string ExtractPart(TarReader& tar, const std::string& name, Draft& draft) {
  return Extractor(tar, draft).ApplyPart(name);
}

void SkipPart(TarReader& tar, const std::string& name, uint64_t most_bytes) {
  constexpr uint64_t kHeaderBytes = 512;
  uint64_t skipped = 0;
  const auto count = [&](uint64_t bytes) {
    if ((skipped += bytes) > most_bytes) Fail(kTooLarge);
  };
  for (; IsInPart(tar.path(), name); tar.Advance()) {
    count(kHeaderBytes);
    tar.ReadData([&](std::string_view bytes, int64_t) { count(bytes.size()); });
  }
}

void ExtractMember(TarReader& tar, const std::string& name, int file, uint64_t most_bytes) {
  if (tar.path() != "/" + name) {
    Fail("it is not what `splox-node sandbox export` writes: it has " +
         (tar.entry() ? tar.path().substr(0, 100) : "its end") + " in place of /" + name);
  }
  if (std::cmp_greater(archive_entry_size(tar.entry()), most_bytes)) Fail(kTooLarge);
  tar.ReadData([&](std::string_view bytes, int64_t offset) {
    if (std::cmp_greater(offset, most_bytes - std::min<uint64_t>(most_bytes, bytes.size())))
      Fail(kTooLarge);
    if (lseek(file, offset, SEEK_SET) < 0 || !WriteAll(file, bytes)) FailWithErrno("write", name);
  });
  Check(ftruncate(file, archive_entry_size(tar.entry())), "write", name);
  tar.Advance();
}

}  // namespace splox::images

#include "images/unpack/packer.h"

#include <archive_entry.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/descriptors.h"
#include "images/places.h"

namespace splox::images {
namespace {

constexpr off_t kPackedAtOnce = 256 << 10;

using Header = std::unique_ptr<archive_entry, void (*)(archive_entry*)>;

Header NewHeader(const std::string& name, mode_t mode) {
  Header header(archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(header.get(), name.c_str());
  archive_entry_set_mode(header.get(), mode);
  archive_entry_set_size(header.get(), 0);
  return header;
}

}  // namespace

Packer::Packer() {
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
  Checked(archive_write_set_format_pax(writer_));
  Checked(archive_write_set_options(writer_, "xattrheader=LIBARCHIVE"));
  Checked(archive_write_set_bytes_per_block(writer_, 0));
  Checked(archive_write_open(writer_, this, nullptr, Take, nullptr));
}

la_ssize_t Packer::Take(archive* writer, void* self, const void* bytes, size_t count) {
  if (static_cast<Packer*>(self)->Compress({bytes, count, 0}, ZSTD_e_continue)) {
    return static_cast<la_ssize_t>(count);
  }
  archive_set_error(writer, errno, "%s", strerror(errno));
  return ARCHIVE_FATAL;
}

bool Packer::Compress(ZSTD_inBuffer input, ZSTD_EndDirective directive) {
  for (size_t left = 1; directive == ZSTD_e_end ? left > 0 : input.pos < input.size;) {
    ZSTD_outBuffer output{compressed_.data(), compressed_.size(), 0};
    left = ZSTD_compressStream2(zstd_.get(), &output, &input, directive);
    if (ZSTD_isError(left) || !WriteAll(STDOUT_FILENO, {compressed_.data(), output.pos})) {
      return false;
    }
  }
  return true;
}

// A name that is not ASCII gives a warning, and is stored untouched.
void Packer::Checked(la_ssize_t result) {
  if (result >= 0 || result == ARCHIVE_WARN) return;
  const char* cause = archive_error_string(writer_);
  Fail(std::string("cannot write the archive: ") + (cause ? cause : "it is closed"));
}

void Packer::AddMember(const std::string& name, int file) {
  const Header header = NewHeader(name, S_IFREG | 0600);
  archive_entry_set_mtime(header.get(), time(nullptr), 0);
  Write(header.get(), file, DataRunsOf(file));
}

// A directory comes before each change below it. The reader makes it writable, and in the end gives
// it its mode and time.
void Packer::AddPart(const std::string& name, int before, int after) {
  using Change = Delta::Change;
  const Delta delta = Delta::Between(before, after);
  for (const bool is_freeing : {true, false}) {
    const auto& parents = is_freeing ? delta.freeing_parents : delta.parents;
    WalkDifferences(before, after, [&](const std::string& path, const Entry*, const Entry* entry) {
      if (parents.contains(path) && entry != nullptr && entry->Is(S_IFDIR)) {
        Add(name, path, *entry, {Change::kWhole});
        return true;
      }
      const auto found = delta.changes.find(path);
      if (found == delta.changes.end()) return false;
      const Change& change = found->second;
      if (change.kind == Change::kPatch) {
        if (change.frees == is_freeing) Add(name, path, *entry, change);
      } else if (is_freeing) {
        if (change.frees) AddDeletion(name + path);
      } else if (change.kind != Change::kDelete) {
        Add(name, path, *entry, change);
      }
      return false;
    });
  }
}

void Packer::AddDeletion(const std::string& name) {
  Checked(archive_write_header(writer_, NewHeader(name, S_IFCHR).get()));
}

void Packer::Add(const std::string& part, const std::string& path, const Entry& entry,
                 const Delta::Change& change) {
  const struct statx& status = entry.status;
  const Header header = NewHeader(part + path, status.stx_mode);
  archive_entry_set_uid(header.get(), status.stx_uid);
  archive_entry_set_gid(header.get(), status.stx_gid);
  archive_entry_set_mtime(header.get(), status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec);
  if (entry.Is(S_IFLNK)) archive_entry_set_symlink(header.get(), entry.Target(path).c_str());
  if (change.kind == Delta::Change::kHardLink) {
    archive_entry_set_hardlink(header.get(), (part + change.first).c_str());
  } else if (entry.Is(S_IFREG) || entry.Is(S_IFDIR)) {
    const Fd file = entry.Open(path);
    std::map<std::string, std::string> extended = ReadPortableAttributes(file);
    const bool is_patch = change.kind == Delta::Change::kPatch;
    if (is_patch) extended[kPatchAttribute] = "1";
    for (const auto& [key, value] : extended) {
      archive_entry_xattr_add_entry(header.get(), key.c_str(), value.data(), value.size());
    }
    if (entry.Is(S_IFREG))
      return Write(header.get(), file, is_patch ? change.runs : DataRunsOf(file));
  }
  Checked(archive_write_header(writer_, header.get()));
}

void Packer::Write(archive_entry* header, int file, Runs runs) {
  const off_t size = Check(lseek(file, 0, SEEK_END), "read a file");
  archive_entry_set_size(header, size);
  if (runs.empty() || runs.back().second < size) runs.emplace_back(size, size);
  for (const auto& [begin, end] : runs) archive_entry_sparse_add_entry(header, begin, end - begin);
  Checked(archive_write_header(writer_, header));

  // libarchive counts off the bytes of a hole, and stores none.
  static const std::string kZeros(kPackedAtOnce, '\0');
  off_t at = 0;
  for (const auto& [begin, end] : runs) {
    for (off_t count; at < end; at += count) {
      count = std::min((at < begin ? begin : end) - at, kPackedAtOnce);
      const char* bytes = at < begin ? kZeros.data() : ReadAt(file, at, count, buffer_).data();
      Checked(archive_write_data(writer_, bytes, count));
    }
  }
}

void Packer::End() {
  Checked(archive_write_close(writer_));
  if (!Compress({}, ZSTD_e_end)) FailWithErrno("write the archive");
}

}  // namespace splox::images

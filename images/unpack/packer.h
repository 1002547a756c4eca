// Writes the archive of a sandbox's export. images/image.proto defines its members and parts.
#pragma once

#include <archive.h>
#include <zstd.h>

#include <memory>
#include <string>

#include "images/unpack/delta.h"

namespace splox::images {

// Writes to standard output, as pax tar in one zstd frame with a checksum. In a part, a character
// device marks a deleted path, so that no file name has to be reserved for whiteouts.
class Packer {
 public:
  Packer();

  void AddMember(const std::string& name, int file);

  // WalkDifferences in walk.h describes `before` and `after`.
  void AddPart(const std::string& name, int before, int after);

  void End();

 private:
  static la_ssize_t Take(archive* writer, void* self, const void* bytes, size_t count);
  bool Compress(ZSTD_inBuffer input, ZSTD_EndDirective directive);
  void AddDeletion(const std::string& name);
  void Add(const std::string& part, const std::string& path, const Entry& entry,
           const Delta::Change& change);
  void Write(archive_entry* header, int file, Runs runs);
  void Checked(la_ssize_t result);

  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string compressed_ = std::string(ZSTD_CStreamOutSize(), '\0');
  std::string buffer_;
  // Never freed, because freeing would write the end of an archive that has failed.
  archive* const writer_ = archive_write_new();
};

}  // namespace splox::images

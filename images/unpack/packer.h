#pragma once

#include <archive.h>
#include <zstd.h>

#include <memory>
#include <string>

#include "images/unpack/delta.h"

namespace splox::images {

// Writes a sandbox's archive to standard output: pax tar in one zstd frame with a checksum. In a
// part, a character device stands for a path that was deleted, so that any name can be a file's.
class Packer {
 public:
  Packer();

  void AddMember(const std::string& name, int file);

  // See WalkDifferences for the roots.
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
  // Never freed, which would complete an archive that has failed.
  archive* const writer_ = archive_write_new();
};

}  // namespace splox::images

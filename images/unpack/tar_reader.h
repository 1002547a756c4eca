// Reads the entries of a tar archive from a Decoder.
#pragma once

#include <archive.h>

#include <functional>
#include <memory>
#include <string>

#include "images/unpack/decoder.h"

namespace splox::images {

enum class Ending {
  kMarked,  // Without its end marker, the archive counts as cut short.
  // The digest shows whether it is whole. Some tools leave out the marker and the padding before
  // it.
  kDigested,
};

// The entries of a tar archive, one after the other.
class TarReader {
 public:
  TarReader(Decoder& stream, Ending ending);

  // Null after the last.
  archive_entry* entry() const { return entry_; }
  const std::string& path() const { return path_; }
  void Advance();

  // Reads the current entry's data, and skips its holes.
  void ReadData(const std::function<void(std::string_view bytes, int64_t offset)>& take);

  // After the last entry: reads the stream to its end.
  void Finish();

  // Returns the path with a leading "/" and without "." parts. Fails if it has "..". Empty for the
  // root.
  static std::string CleanPath(const char* given);

 private:
  static la_ssize_t Supply(archive*, void* self, const void** block);
  int Checked(int result);

  Decoder& stream_;
  const Ending ending_;
  bool needs_padding_;
  const std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
  archive_entry* entry_ = nullptr;
  std::string path_;
  std::string failure_;
  bool is_empty_ = true;
  bool is_tar_ = false;
};

}  // namespace splox::images

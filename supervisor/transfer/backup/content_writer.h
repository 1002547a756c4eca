// Writes the contents of files to a backup, without repeating the blocks that they share.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>

#include "supervisor/transfer/backup/format.h"

namespace splox::backup {

// Writes the bytes of files to a backup, and refers to those that it has already written. It knows
// them by their place on the device, or else by comparing a file with an earlier version of itself.
// So no file may change, or give up its blocks, while this object lives.
class ContentWriter {
 public:
  explicit ContentWriter(Output& output) : output_(output) {}

  struct File {
    int fd = -1;
    std::string path;  // In the backup.
  };

  // `earlier` is an earlier version of the file that the backup has already, or has no descriptor.
  void Add(const File& file, off_t size, const File& earlier);

  // Call it when the files that follow are on another device.
  void ForgetBlocks() { written_.clear(); }

 private:
  // Bytes that the backup has.
  struct Source {
    std::shared_ptr<const std::string> path;
    off_t offset = 0;
    off_t length = 0;
  };

  void AddSharedBlocks(off_t at, off_t end, uint64_t physical);
  void AddBytes(off_t at, off_t end);
  void Refer(off_t at, Source source);
  void SendReference();

  Output& output_;
  std::map<uint64_t, Source> written_;  // Shared blocks, by their place on the device.
  int file_ = -1, earlier_ = -1;
  std::shared_ptr<const std::string> path_, earlier_path_;
  off_t reference_at_ = 0;
  Source reference_;  // It is sent once it can grow no further.
  std::string bytes_, earlier_bytes_;
};

}  // namespace splox::backup

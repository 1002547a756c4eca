// The ballast: space that the disk guard preallocates in the host's file system, so that no other
// program can take it.
#pragma once

#include <cstdint>

#include "base/errors.h"

namespace splox::jail {

// If another program fills the store, the guard releases this space, so that the writes which
// sandboxes have already made can still be stored. The file has no name, and so is freed when the
// process ends.
class Ballast {
 public:
  Ballast(int directory, uint64_t full_bytes) : directory_(directory), full_bytes_(full_bytes) {}

  uint64_t bytes() const { return bytes_; }
  uint64_t missing_bytes() const { return full_bytes_ - bytes_; }

  // A failure is no error: the next call tries again.
  void Fill();
  void GiveUp(uint64_t bytes);

 private:
  const int directory_;
  const uint64_t full_bytes_;
  uint64_t bytes_ = 0;
  Fd file_;
};

}  // namespace splox::jail

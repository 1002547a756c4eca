#pragma once

#include <cstdint>

#include "base/check.h"

namespace splox::jail {

// Space of the host's file system that no other program can take. Should one fill the store, the
// guard gives this up, so that the writes which sandboxes have already made can still be stored.
// It is a file without a name, and so ends with the process.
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

// Gives each sandbox its own range of the host's uids and gids.
#pragma once

#include <cstdint>
#include <memory>
#include <set>

#include "base/errors.h"

namespace splox::jail {

// Hands out ranges of 65,536 host ids. Each claim is also a lock in one file under /run, so nodes
// that share a machine do not share ids. A node without root has only its own uid, so every claim
// gets that uid.
class IdRanges {
 public:
  IdRanges(uint32_t first_id, uint32_t count);

  // The first id of the range, which stays claimed while the pointer lives.
  using Claim = std::shared_ptr<const uint32_t>;

  Claim ClaimFree();

  // For a sandbox that is already running under these ids.
  Claim Reclaim(uint32_t first_id);

  // The fraction of the ranges that this node has claimed.
  double used() const { return static_cast<double>(claimed_.size()) / count_; }

  bool shared() const { return locks_.get() < 0; }

 private:
  bool Lock(uint32_t first_id, short type);

  uint32_t first_id_;
  uint32_t count_;
  uint32_t next_;
  Fd locks_;
  std::multiset<uint32_t> claimed_;
};

}  // namespace splox::jail

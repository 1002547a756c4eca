#include "jail/host/id_ranges.h"

#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "base/config_advice.h"
#include "base/descriptors.h"
#include "base/host_root.h"
#include "jail/protocol/layout.h"

namespace splox::jail {

IdRanges::IdRanges(uint32_t first_id, uint32_t count)
    : first_id_(first_id), count_(count), next_(std::random_device()() % count) {
  if (IsHostRoot()) locks_ = Open("/run/splox-node.ids", O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
}

IdRanges::Claim IdRanges::ClaimFree() {
  if (shared()) return Reclaim(geteuid());
  // Taking ranges round-robin leaves a freed range unused for as long as possible.
  for (uint32_t tried = 0; tried < count_; ++tried) {
    const uint32_t first_id = first_id_ + next_ * kIdsPerSandbox;
    next_ = (next_ + 1) % count_;
    if (!claimed_.contains(first_id) && Lock(first_id, F_WRLCK)) return Reclaim(first_id);
  }
  Fail("all " + std::to_string(count_) +
       " id ranges are in use. Remove a sandbox, or raise id_ranges in the config." +
       kRestartAdvice);
}

IdRanges::Claim IdRanges::Reclaim(uint32_t first_id) {
  if (shared()) return std::make_shared<const uint32_t>(first_id);
  Lock(first_id, F_WRLCK);
  const auto entry = claimed_.insert(first_id);
  return {&*entry, [this, entry](const uint32_t* id) {
            Lock(*id, F_UNLCK);
            claimed_.erase(entry);
          }};
}

bool IdRanges::Lock(uint32_t first_id, short type) {
  flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = first_id, .l_len = kIdsPerSandbox};
  return fcntl(locks_, F_OFD_SETLK, &range) == 0;
}

}  // namespace splox::jail

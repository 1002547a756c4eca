#include "supervisor/store/space.h"

#include <fcntl.h>
#include <unistd.h>

#include "jail/check.h"
#include "rpc/quantities.h"

namespace splox {

constexpr uint64_t kBallastBytes = 4 << 20;

Space::Space(std::filesystem::path state_dir, uint64_t reserve)
    : state_dir_(std::move(state_dir)), reserve_(reserve) {
  Balance();
}

uint64_t Space::FreeBytes() const { return std::filesystem::space(state_dir_).available; }

void Space::RequireReserve() const {
  const uint64_t free = FreeBytes();
  if (free >= reserve_) return;
  FailForNow("the node's store is nearly full: " + rpc::FormatSize(free) +
             " is free, and it keeps " + rpc::FormatSize(reserve_) +
             " in reserve. Remove sandboxes or artifacts, or lower reserve in [capacity].");
}

void Space::Balance() const {
  const std::filesystem::path ballast = state_dir_ / "ballast";
  const uint64_t free = FreeBytes();
  if (free < kBallastBytes / 2) unlink(ballast.c_str());
  if (free < kBallastBytes * 4) return;
  const Fd file(open(ballast.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() >= 0) fallocate(file, 0, 0, kBallastBytes);
}

}  // namespace splox

#include "supervisor/store/space.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/config_advice.h"
#include "base/errors.h"
#include "base/quantities.h"

namespace splox {

constexpr uint64_t kBallastBytes = 4 << 20;

Space::Space(std::filesystem::path state_dir, const images::Disks& disks, uint64_t reserve)
    : state_dir_(std::move(state_dir)), disks_(disks), reserve_(reserve) {
  Balance();
}

uint64_t Space::FreeBytes() const {
  return std::min<uint64_t>(std::filesystem::space(state_dir_).available, disks_.FreeInPool());
}

uint64_t Space::RoomBytes() const {
  const uint64_t free = FreeBytes();
  return free - std::min(free, unwritten.load());
}

void Space::RequireReserve(uint64_t bytes) const {
  const uint64_t free = RoomBytes();
  if (free + std::min(being_freed, reserve_ / 2) >= reserve_ + bytes) return;
  FailForNow("the node's store is nearly full: " + FormatSize(free) + " is free, " +
             (bytes > 0 ? "this needs " + FormatSize(bytes) + ", " : "") + "and it keeps " +
             FormatSize(reserve_) +
             " in reserve. Remove sandboxes, checkpoints or artifacts, or lower reserve in "
             "[capacity]." +
             kRestartAdvice);
}

void Space::Balance() const {
  const std::filesystem::path ballast = state_dir_ / "ballast";
  const uint64_t free = std::filesystem::space(state_dir_).available;
  if (free < kBallastBytes / 2) unlink(ballast.c_str());
  if (free < kBallastBytes * 4) return;
  const Fd file(open(ballast.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() >= 0) fallocate(file, 0, 0, kBallastBytes);
}

}  // namespace splox

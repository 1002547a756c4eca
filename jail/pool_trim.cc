#include "jail/pool_trim.h"

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/fsmap.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <thread>
#include <vector>

namespace splox::jail {
namespace {

using namespace std::chrono_literals;
using TrimClock = std::chrono::steady_clock;

constexpr uint32_t kHostExtentsAtOnce = 8;
constexpr uint64_t kMostBytesAtOnce = 64 << 20;

// Bytes of the pool's image.
struct PoolRange {
  uint64_t begin, end;
  uint64_t held = 0;  // How many of them the host stores.

  uint64_t size() const { return end - begin; }
};

std::vector<PoolRange> FreeRanges(int mounted) {
  constexpr uint32_t kAtOnce = 1024;
  std::vector<uint64_t> buffer(fsmap_sizeof(kAtOnce) / 8);
  auto& map = *reinterpret_cast<fsmap_head*>(buffer.data());
  map.fmh_count = kAtOnce;
  map.fmh_keys[1] = {UINT32_MAX, UINT32_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
  std::vector<PoolRange> ranges;
  while (ioctl(mounted, FS_IOC_GETFSMAP, &map) == 0 && map.fmh_entries > 0) {
    const std::span records(&map.fmh_recs[0], map.fmh_entries);
    for (const fsmap& record : records) {
      if ((record.fmr_flags & FMR_OF_SPECIAL_OWNER) == 0 || record.fmr_owner != FMR_OWN_FREE)
        continue;
      ranges.push_back({record.fmr_physical, record.fmr_physical + record.fmr_length});
    }
    if ((records.back().fmr_flags & FMR_OF_LAST) != 0) break;
    fsmap_advance(&map);
  }
  return ranges;
}

// The first byte from `at` on for which the host holds a block. After the last, UINT64_MAX.
uint64_t NextHeld(int image, uint64_t at) {
  return lseek(image, static_cast<off_t>(at), SEEK_DATA);
}

// As much of the range's beginning as the host can free in a moment.
PoolRange FirstPiece(int image, PoolRange range) {
  range.end = std::min(range.end, range.begin + kMostBytesAtOnce);
  std::vector<uint64_t> buffer((sizeof(fiemap) + kHostExtentsAtOnce * sizeof(fiemap_extent)) / 8);
  auto& map = *reinterpret_cast<fiemap*>(buffer.data());
  map.fm_start = range.begin;
  map.fm_length = range.size();
  map.fm_extent_count = kHostExtentsAtOnce;
  if (ioctl(image, FS_IOC_FIEMAP, &map) < 0 || map.fm_mapped_extents == 0) {  // As on tmpfs.
    const uint64_t hole = lseek(image, static_cast<off_t>(range.begin), SEEK_HOLE);
    range.end = std::clamp(hole, range.begin + 1, range.end);
    range.held = range.size();
    return range;
  }
  uint64_t end = range.end;
  for (const fiemap_extent& extent : std::span(&map.fm_extents[0], map.fm_mapped_extents)) {
    end = std::min<uint64_t>(range.end, extent.fe_logical + extent.fe_length);
    range.held += end - std::max<uint64_t>(range.begin, extent.fe_logical);
  }
  range.end = end;
  return range;
}

// What is free in the pool and still held by the host, largest first.
std::vector<PoolRange> PiecesToReturn(int mounted, int image, uint64_t least_bytes) {
  std::vector<PoolRange> pieces;
  for (PoolRange left : FreeRanges(mounted)) {
    if (left.size() < least_bytes) continue;
    while ((left.begin = NextHeld(image, left.begin)) < left.end) {
      const PoolRange piece = FirstPiece(image, left);
      if (piece.held >= least_bytes) pieces.push_back(piece);
      left.begin = piece.end;
    }
  }
  std::ranges::stable_sort(pieces, std::greater(), &PoolRange::held);
  return pieces;
}

// XFS discards only what is still free, so a piece that has been put to use again is safe. From
// Linux 6.7 on it does not wait for the discard.
bool ReturnPiece(int mounted, int image, PoolRange piece) {
  fstrim_range range{.start = piece.begin, .len = piece.size()};
  if (ioctl(mounted, FITRIM, &range) < 0) return false;
  const auto until = TrimClock::now() + 100ms;
  while (NextHeld(image, piece.begin) < piece.end && TrimClock::now() < until) usleep(100);
  return true;
}

// The result changes whenever blocks were taken or freed, even if equally many of each.
std::pair<uint64_t, uint64_t> UseOfPool(int mounted, int image) {
  struct statvfs pool = {};
  struct stat host = {};
  fstatvfs(mounted, &pool);
  fstat(image, &host);
  return {pool.f_bfree, host.st_blocks};
}

}  // namespace

uint64_t TrimPool(int mounted, int image, std::chrono::milliseconds timeout, uint64_t least_bytes) {
  const std::vector<PoolRange> pieces = PiecesToReturn(mounted, image, least_bytes);
  const auto until = TrimClock::now() + timeout;
  uint64_t left = 0;
  for (const PoolRange& piece : pieces) {
    const auto began = TrimClock::now();
    if (began > until) {
      left += piece.held;
    } else if (NextHeld(image, piece.begin) < piece.end) {
      if (!ReturnPiece(mounted, image, piece)) return 0;
      std::this_thread::sleep_for(TrimClock::now() - began);
    }
  }
  return left;
}

void KeepPoolTrimmed(int mounted, int image) {
  std::pair<uint64_t, uint64_t> trimmed_at;
  for (;;) {
    std::this_thread::sleep_for(1s);
    const auto use = UseOfPool(mounted, image);
    if (use != trimmed_at && TrimPool(mounted, image, 4s, 0) == 0) trimmed_at = use;
  }
}

}  // namespace splox::jail

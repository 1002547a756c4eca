#include "images/extents.h"

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/errors.h"

namespace splox::images {

uint64_t Extents::Add(uint64_t begin, uint64_t end) {
  auto next = ends_.upper_bound(begin);
  if (next != ends_.begin() && std::prev(next)->second >= begin) --next;
  uint64_t had = 0;
  for (; next != ends_.end() && next->first <= end; next = ends_.erase(next)) {
    had += next->second - next->first;
    begin = std::min(begin, next->first);
    end = std::max(end, next->second);
  }
  ends_.emplace_hint(next, begin, end);
  return end - begin - had;
}

uint64_t Extents::AddFile(int file) {
  uint64_t added = 0;
  const bool is_mapped = ForEachExtent(file, [&](const fiemap_extent& extent) {
    if ((extent.fe_flags & (FIEMAP_EXTENT_UNWRITTEN | FIEMAP_EXTENT_UNKNOWN)) != 0) return;
    added += Add(extent.fe_physical, extent.fe_physical + extent.fe_length);
  });
  if (is_mapped) return added;
  struct stat status;
  Check(fstat(file, &status), "measure a disk");
  return status.st_blocks * 512;
}

bool ForEachExtent(int file, const std::function<void(const fiemap_extent&)>& take) {
  constexpr uint32_t kAtOnce = 512;
  std::vector<uint64_t> buffer((sizeof(fiemap) + kAtOnce * sizeof(fiemap_extent)) / 8);
  auto& map = *reinterpret_cast<fiemap*>(buffer.data());
  do {
    map.fm_length = FIEMAP_MAX_OFFSET;
    map.fm_extent_count = kAtOnce;
    if (ioctl(file, FS_IOC_FIEMAP, &map) < 0) return false;
    for (const fiemap_extent& extent : std::span(&map.fm_extents[0], map.fm_mapped_extents)) {
      map.fm_start = extent.fe_logical + extent.fe_length;
      take(extent);
    }
  } while (map.fm_mapped_extents == kAtOnce);
  return true;
}

}  // namespace splox::images

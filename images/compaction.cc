#include "images/compaction.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/errors.h"
#include "images/extents.h"

namespace splox::images {
namespace {

constexpr uint64_t kRegionBytes = 1 << 20;
constexpr uint64_t kMostBytesOfARewrite = 8 << 20;  // The disk waits while they are compared.
constexpr uint64_t kMostBytesOfACompaction = 2ULL << 30;

// A break is where a new extent begins. Fewer than this add about 10 ms to a clone.
constexpr uint64_t kBreaksWorthCompacting = 600;

// A region is rewritten once its breaks, multiplied by the number of slow copies, reach this.
constexpr uint32_t kBreaksOfARewrite = 24;
constexpr uint32_t kFewestBreaks = 2;

// Counts the breaks in each region, by the region's number.
std::map<uint64_t, uint32_t> CountBreaks(int image) {
  std::map<uint64_t, uint32_t> breaks;
  std::pair<uint64_t, uint64_t> end;  // Where the last extent ended, in the file and on the device.
  ForEachExtent(image, [&](const fiemap_extent& extent) {
    if ((extent.fe_flags & FIEMAP_EXTENT_UNWRITTEN) != 0) return;  // A clone leaves these out.
    const bool goes_on = extent.fe_logical == end.first && extent.fe_physical == end.second;
    if (!goes_on) ++breaks[extent.fe_logical / kRegionBytes];
    end = {extent.fe_logical + extent.fe_length, extent.fe_physical + extent.fe_length};
  });
  return breaks;
}

uint64_t BreaksIn(const std::map<uint64_t, uint32_t>& breaks, uint32_t fewest) {
  uint64_t sum = 0;
  for (const auto& [region, count] : breaks) sum += count >= fewest ? count : 0;
  return sum;
}

// Copies ranges of the image to the end of a file of its own, and has the image share those blocks.
class Rewriter {
 public:
  Rewriter(int image, int directory)
      : image_(image),
        copy_(CheckFd(openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
                      "compact a disk")) {
    posix_fadvise(image_, 0, 0, POSIX_FADV_RANDOM);
  }

  uint64_t bytes() const { return bytes_; }

  void Rewrite(uint64_t offset, uint64_t size) {
    const auto from = static_cast<off_t>(offset), to = static_cast<off_t>(bytes_);
    buffer_.resize(size);
    size = Check(pread(image_, buffer_.data(), size, from), "read a disk to compact it");
    size = Check(pwrite(copy_, buffer_.data(), size, to), "compact a disk");

    // The kernel compares and swaps in one step, during which nothing writes to the image.
    std::vector<uint64_t> words((sizeof(file_dedupe_range) + sizeof(file_dedupe_range_info)) / 8);
    auto& swap = *reinterpret_cast<file_dedupe_range*>(words.data());
    swap.src_offset = bytes_;
    swap.src_length = size;
    swap.dest_count = 1;
    swap.info[0].dest_fd = image_;
    swap.info[0].dest_offset = offset;
    Check(ioctl(copy_, FIDEDUPERANGE, &swap), "compact a disk");
    bytes_ += size;
    for (const int file : {image_, copy_.get()}) posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  }

 private:
  const int image_;
  const Fd copy_;
  uint64_t bytes_ = 0;
  std::vector<char> buffer_;
};

}  // namespace

void Compaction::Compact(int image, int directory, const std::function<bool(uint64_t)>& has_room) {
  std::map<uint64_t, uint32_t> breaks = CountBreaks(image);
  const uint64_t all = BreaksIn(breaks, kFewestBreaks);
  const uint64_t added = all - std::min(all, std::exchange(breaks_left_, all));
  slow_copies_ = all < kBreaksWorthCompacting ? 0 : slow_copies_ + 1;
  // Rewriting a database that goes on writing would cost its whole size at every copy.
  is_busy_ = is_busy_ && added >= kBreaksWorthCompacting;
  if (slow_copies_ == 0 || is_busy_) return;
  const uint32_t fewest = std::max(kFewestBreaks, kBreaksOfARewrite / slow_copies_);
  if (BreaksIn(breaks, fewest) < kBreaksWorthCompacting) return;
  std::erase_if(breaks, [fewest](const auto& region) { return region.second < fewest; });

  Rewriter rewriter(image, directory);
  for (auto next = breaks.begin();
       next != breaks.end() && rewriter.bytes() < kMostBytesOfACompaction;) {
    const uint64_t offset = next->first * kRegionBytes;
    uint64_t size = 0;
    for (; next != breaks.end() && next->first * kRegionBytes == offset + size &&
           size < kMostBytesOfARewrite;
         ++next) {
      size += kRegionBytes;
    }
    if (!has_room(size)) break;
    rewriter.Rewrite(offset, size);
  }
  breaks_left_ = BreaksIn(CountBreaks(image), kFewestBreaks);
  if (breaks_left_ < kBreaksWorthCompacting) slow_copies_ = 0;
  is_busy_ = true;
}

}  // namespace splox::images

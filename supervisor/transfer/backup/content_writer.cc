#include "supervisor/transfer/backup/content_writer.h"

#include <linux/fiemap.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "images/extents.h"

namespace splox::backup {
namespace {

constexpr off_t kComparedBlock = 4096;
constexpr off_t kReadAtOnce = kLongestText;

struct SharedExtent {
  off_t begin;
  off_t end;
  uint64_t physical;
};

// With any other flag, as for compressed data, the address does not tell which bytes are meant.
std::vector<SharedExtent> SharedExtentsOf(int file) {
  std::vector<SharedExtent> shared;
  images::ForEachExtent(file, [&](const fiemap_extent& extent) {
    if ((extent.fe_flags & ~FIEMAP_EXTENT_LAST) != FIEMAP_EXTENT_SHARED) return;
    const auto begin = static_cast<off_t>(extent.fe_logical);
    shared.push_back({begin, begin + static_cast<off_t>(extent.fe_length), extent.fe_physical});
  });
  return shared;
}

// Fewer at the end of the file.
std::string_view ReadRange(int file, off_t at, off_t count, std::string& buffer) {
  buffer.resize(kReadAtOnce);
  return {buffer.data(),
          static_cast<size_t>(Check(pread(file, buffer.data(), count, at), "read a file"))};
}

bool IsAllZeros(std::string_view block) {
  return block[0] == '\0' && memcmp(block.data(), block.data() + 1, block.size() - 1) == 0;
}

}  // namespace

void ContentWriter::Add(const File& file, off_t size, const File& earlier) {
  file_ = file.fd;
  earlier_ = earlier.fd;
  path_ = std::make_shared<std::string>(file.path);
  earlier_path_ = std::make_shared<std::string>(earlier.path);
  output_.Add(Record::kFile, file.path, size);
  const std::vector<SharedExtent> shared = SharedExtentsOf(file_);
  auto next = shared.begin();
  for (off_t at = 0; (at = lseek(file_, at, SEEK_DATA)) >= 0;) {
    const off_t hole = Check(lseek(file_, at, SEEK_HOLE), "read", file.path);
    for (off_t end; at < hole; at = end) {
      while (next != shared.end() && next->end <= at) ++next;
      if (next != shared.end() && next->begin <= at) {
        end = std::min(hole, next->end);
        AddSharedBlocks(at, end, next->physical + (at - next->begin));
      } else {
        end = next == shared.end() ? hole : std::min(hole, next->begin);
        AddBytes(at, end);
      }
    }
  }
  if (errno != ENXIO) FailWithErrno("read", file.path);
  SendReference();
}

void ContentWriter::AddSharedBlocks(off_t at, off_t end, uint64_t physical) {
  for (off_t length; at < end; at += length, physical += length) {
    const auto after = written_.upper_bound(physical);
    if (after != written_.begin()) {
      const auto& [begin, source] = *std::prev(after);
      if (const auto skipped = static_cast<off_t>(physical - begin); skipped < source.length) {
        length = std::min(end - at, source.length - skipped);
        Refer(at, {source.path, source.offset + skipped, length});
        continue;
      }
    }
    length = end - at;
    if (after != written_.end())
      length = std::min(length, static_cast<off_t>(after->first - physical));
    AddBytes(at, at + length);
    written_[physical] = {path_, at, length};
  }
}

void ContentWriter::AddBytes(off_t at, off_t end) {
  for (; at < end; at += kReadAtOnce) {
    const off_t count = std::min(end - at, kReadAtOnce);
    const std::string_view bytes = ReadRange(file_, at, count, bytes_);
    if (std::ssize(bytes) != count) Fail(*path_ + " is shorter than its size");
    const std::string_view old = earlier_ < 0 ? "" : ReadRange(earlier_, at, count, earlier_bytes_);
    off_t unsent = 0;
    const auto send_until = [&](off_t until) {
      if (unsent >= until) return;
      SendReference();
      output_.Add(Record::kData, at + unsent, bytes.substr(unsent, until - unsent));
    };
    for (off_t offset = 0; offset < count; offset += kComparedBlock) {
      const std::string_view block = bytes.substr(offset, kComparedBlock);
      const bool is_hole = IsAllZeros(block);
      if (!is_hole && (offset >= std::ssize(old) || old.substr(offset, block.size()) != block)) {
        continue;
      }
      send_until(offset);
      unsent = offset + kComparedBlock;
      if (!is_hole) Refer(at + offset, {earlier_path_, at + offset, std::ssize(block)});
    }
    send_until(count);
  }
}

void ContentWriter::Refer(off_t at, Source source) {
  if (source.path == reference_.path && at == reference_at_ + reference_.length &&
      source.offset == reference_.offset + reference_.length) {
    reference_.length += source.length;
    return;
  }
  SendReference();
  reference_at_ = at;
  reference_ = std::move(source);
}

void ContentWriter::SendReference() {
  const Source source = std::exchange(reference_, {});
  if (!source.path) return;
  output_.Add(Record::kShared, reference_at_, source.length, *source.path, source.offset);
}

}  // namespace splox::backup

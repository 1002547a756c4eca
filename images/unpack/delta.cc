#include "images/unpack/delta.h"

#include <linux/limits.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>

#include "images/unpack/draft.h"

namespace splox::images {
namespace {

constexpr off_t kPatchBlock = 4096;
constexpr off_t kPatchBytesAtOnce = 256 << 10;

using Inode = std::pair<uint32_t, uint64_t>;

Inode InodeOf(const Entry& entry) { return {entry.status.stx_dev_minor, entry.status.stx_ino}; }

// Past its end, a file reads as zeros, as it does once it has been made longer.
void ReadPadded(int file, off_t at, off_t count, std::string& buffer) {
  buffer.assign(count, '\0');
  Check(pread(file, buffer.data(), count, at), "read a file");
}

Runs ChangedRuns(int before, int after, off_t size) {
  Runs candidates = DataRunsOf(before), changed;
  std::ranges::copy(DataRunsOf(after), std::back_inserter(candidates));
  std::ranges::sort(candidates);
  std::string old, now;
  off_t at = 0;
  for (const auto& [begin, end] : candidates) {
    at = std::max(at, begin);
    for (off_t count; (count = std::min({end - at, size - at, kPatchBytesAtOnce})) > 0;
         at += count) {
      ReadPadded(before, at, count, old);
      ReadPadded(after, at, count, now);
      for (off_t offset = 0; offset < count; offset += kPatchBlock) {
        const off_t length = std::min(kPatchBlock, count - offset);
        if (memcmp(&old[offset], &now[offset], length) == 0) continue;
        if (changed.empty() || changed.back().second != at + offset)
          changed.emplace_back(at + offset, 0);
        changed.back().second = at + offset + length;
      }
    }
  }
  return changed;
}

bool HaveSameAttributes(const std::string& path, const Entry& before, const Entry& after) {
  const auto facts = [](const struct statx& status) {
    return std::tuple(status.stx_mode, status.stx_uid, status.stx_gid, status.stx_mtime.tv_sec,
                      status.stx_mtime.tv_nsec);
  };
  if (facts(before.status) != facts(after.status)) return false;
  if (after.Is(S_IFLNK)) return before.Target(path) == after.Target(path);
  return after.Is(S_IFIFO) ||
         ReadPortableAttributes(before.Open(path)) == ReadPortableAttributes(after.Open(path));
}

class DeltaFinder {
 public:
  bool Visit(const std::string& path, const Entry* before, const Entry* after) {
    if (path.size() >= PATH_MAX)
      Fail("a path has 4096 bytes or more: " + path.substr(0, 100) + "…");
    if (std::optional<Change> change = Find(path, before, after)) {
      AddParents(path, delta.parents);
      if (change->kind == Change::kHardLink) AddParents(change->first, delta.parents);
      if (change->frees) AddParents(path, delta.freeing_parents);
      delta.changes[path] = std::move(*change);
    }
    return after != nullptr && after->Is(S_IFDIR);
  }

  Delta delta;

 private:
  using Change = Delta::Change;

  // An inode of the second tree that has several names.
  struct Linked {
    std::string first;
    std::optional<Inode> kept;  // The first tree's inode, if that stays as it is.
  };

  static void AddParents(std::string path, std::unordered_set<std::string>& parents) {
    do {
      path.erase(path.rfind('/'));
    } while (!path.empty() && parents.insert(path).second);
  }

  // The importing node's image may differ from ours, as `host` does. So a change builds only on
  // what the disk itself has.
  std::optional<Change> Find(const std::string& path, const Entry* before, const Entry* after) {
    if (after == nullptr) return Change{Change::kDelete, true};
    const Entry* own = before != nullptr && before->is_on_disk ? before : nullptr;
    if (after->Is(S_IFREG)) return FindForFile(path, own, *after);
    const bool stays_a_directory = before != nullptr && before->Is(S_IFDIR) && after->Is(S_IFDIR);
    if ((own || stays_a_directory) && HaveSameAttributes(path, *before, *after)) return {};
    return Change{Change::kWhole, own != nullptr && !stays_a_directory};
  }

  std::optional<Change> FindForFile(const std::string& path, const Entry* own, const Entry& after) {
    const bool was_a_file = own != nullptr && own->Is(S_IFREG);
    Linked* linked = nullptr;
    if (after.status.stx_nlink > 1) {
      linked = &linked_.try_emplace(InodeOf(after), Linked{path}).first->second;
      if (linked->first != path) {
        if (was_a_file && linked->kept == InodeOf(*own)) return {};
        return Change{Change::kHardLink, own != nullptr, {}, linked->first};
      }
    }
    // An inode of the first tree can become only one of the second.
    if (!was_a_file || (own->status.stx_nlink > 1 && !reused_.insert(InodeOf(*own)).second)) {
      return Change{Change::kWhole, own != nullptr};
    }
    if (!after.is_untouched) {
      Runs runs = ChangedRuns(own->Open(path), after.Open(path), after.size());
      if (!runs.empty() || own->size() != after.size() || !HaveSameAttributes(path, *own, after)) {
        return Change{Change::kPatch, after.status.stx_blocks < own->status.stx_blocks,
                      std::move(runs)};
      }
    }
    if (linked != nullptr) linked->kept = InodeOf(*own);
    return {};
  }

  std::map<Inode, Linked> linked_;
  std::set<Inode> reused_;
};

}  // namespace

Runs DataRunsOf(int file) {
  Runs runs;
  ForEachDataRun(file, [&](off_t begin, off_t end) { runs.emplace_back(begin, end); });
  return runs;
}

Delta Delta::Between(int before, int after) {
  DeltaFinder finder;
  WalkDifferences(before, after, std::bind_front(&DeltaFinder::Visit, &finder));
  return std::move(finder.delta);
}

}  // namespace splox::images

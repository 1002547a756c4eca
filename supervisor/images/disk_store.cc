#include "supervisor/images/disk_store.h"

#include "base/random.h"

namespace splox {
namespace {

constexpr uint64_t kRoomForAClone = 2 << 20;

}  // namespace

Task<void> DiskStore::Copy(std::string from, std::string to) {
  co_await RequireRoomForCopy(from);
  auto copy = [&disks = files_, from, to] { disks.Copy(from, to); };
  co_await loop_.OnThread(std::move(copy));
}

// A cloned disk takes almost no room, so it is allowed even when the store is low: restoring or
// exporting a sandbox is a way to free space.
Task<void> DiskStore::RequireRoomForCopy(std::string name) {
  if (space_.FreeBytes() < kRoomForAClone) space_.Balance();
  if (space_.FreeBytes() < kRoomForAClone) space_.RequireReserve();
  if (!are_plain_) co_return;
  auto measure = [&disks = files_, name] { return disks.CostOfCopy(name); };
  const uint64_t bytes = co_await loop_.ComputeOnThread<uint64_t>(std::move(measure));
  space_.RequireReserve(bytes);
}

kj::Promise<void> DiskStore::Flush(const std::string& name) {
  return loop_.OnThread([&disks = files_, name] { disks.Flush(name); });
}

kj::Promise<void> DiskStore::Remove(std::vector<std::string> names) {
  return loop_.OnThread([&disks = files_, names = std::move(names)] { disks.Remove(names); });
}

DraftDisk::DraftDisk(DiskStore& disks, const std::string& owner)
    : disks_(disks), name_(owner + "-" + RandomId(6)) {}

DraftDisk::~DraftDisk() noexcept {
  if (!kept_) disks_.RemoveLater({name_});
}

}  // namespace splox

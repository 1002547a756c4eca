#include "supervisor/images/volumes.h"

#include "base/clock.h"
#include "base/names.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "supervisor/config/config.h"
#include "supervisor/store/tenant_names.h"

namespace splox {

Volumes::Volumes(EventLoop& loop, Database& database, DiskStore& disks)
    : loop_(loop), database_(database), disks_(disks) {
  for (const VolumeRecord& record : ReadVolumeRecords(database_)) {
    if (record.whole) by_name_[record.name] = record;
  }
}

Task<void> Volumes::Sweep() {
  const std::vector<VolumeRecord> records = ReadVolumeRecords(database_);
  for (const VolumeRecord& record : records) {
    if (!record.whole) co_await Delete(record);
  }
}

const VolumeRecord& Volumes::Get(const std::string& name) const {
  const auto found = by_name_.find(name);
  if (found != by_name_.end() && found->second.whole) return found->second;
  std::vector<std::string> names;
  for (const auto& [other, record] : by_name_) {
    if (TenantOf(other) == TenantOf(name)) names.push_back(WithoutTenant(other));
  }
  Fail("there is no volume " + Quoted(name) + "." + Suggestion(WithoutTenant(name), names) +
       " `splox-node volume create` makes one.");
}

uint64_t Volumes::BytesOf(const std::string& tenant) const {
  uint64_t bytes = 0;
  for (const auto& [name, record] : by_name_) {
    if (tenant.empty() || TenantOf(name) == tenant) bytes += record.bytes;
  }
  return bytes;
}

kj::Promise<VolumeRecord> Volumes::Create(const std::string& name, uint64_t bytes) {
  CheckName("volume", TenantOf(name).empty() ? name : WithoutTenant(name));
  if (by_name_.contains(name)) Fail("volume " + Quoted(name) + " exists already.");
  if (bytes < kLeastBytes || bytes > kMostBytes)
    Fail("a volume of " + FormatSize(bytes) + " is not between 16 MiB and 4 TiB");
  disks_.space().RequireReserve();
  const VolumeRecord record{"volume" + RandomId(8), name, bytes & ~uint64_t{0xfffff},
                            NowMilliseconds()};
  PutVolumeRecord(database_, record);
  by_name_[name] = record;
  return loop_.RunToEnd<VolumeRecord>(DoCreate(record));
}

Task<VolumeRecord> Volumes::DoCreate(VolumeRecord record) {
  std::string failure;
  try {
    auto create = [&disks = disks_.files(), record] { disks.Create(record.disk, record.bytes); };
    co_await loop_.OnThread(std::move(create));
    record.whole = true;
    PutVolumeRecord(database_, record);
    co_await database_.Sync(loop_);
    co_return by_name_[record.name] = record;
  } catch (...) {
    failure = CurrentFailure();
  }
  by_name_.erase(record.name);
  co_await Delete(record);
  Fail(failure);
}

kj::Promise<void> Volumes::Remove(const std::string& name) {
  const VolumeRecord record = Get(name);
  by_name_.erase(name);
  auto deleted = Delete(record).Promise().fork();
  loop_.Detach(deleted.addBranch());
  return deleted.addBranch();
}

// The removal is flushed first, so that no power failure brings back a record without a disk.
Task<void> Volumes::Delete(VolumeRecord record) {
  disks_.space().Balance();
  record.whole = false;
  PutVolumeRecord(database_, record);
  co_await database_.Sync(loop_);
  auto removed = disks_.Remove({record.disk});
  co_await removed;
  DeleteVolumeRecord(database_, record.disk);
}

}  // namespace splox

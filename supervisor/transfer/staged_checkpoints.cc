#include "supervisor/transfer/staged_checkpoints.h"

#include <numeric>

#include "base/config_advice.h"
#include "base/quantities.h"
#include "supervisor/transfer/format.h"

namespace splox {
namespace {

kj::Promise<void> AwaitUnmount(EventLoop& loop, DiskStore& disks, const std::string& disk) {
  return loop.OnThread([&files = disks.files(), disk] { files.OpenExclusively(disk); });
}

// It goes on if the import is dropped, so that the draft is removed only after it has been made.
kj::Promise<void> CloneInto(EventLoop& loop, DiskStore& disks, const std::string& from,
                            std::shared_ptr<DraftDisk> draft) {
  auto copied = disks.Copy(from, draft->name()).Promise().fork();
  loop.Detach(copied.addBranch().catch_([](kj::Exception&&) {}).attach(std::move(draft)));
  return copied.addBranch();
}

[[noreturn]] void RefuseTenantsCheckpoints(const CheckpointConfig& config) {
  Fail("the checkpoints of a tenant's sandbox hold at most " + FormatSize(config.space) +
       ". Export it with fewer, or have the operator raise space in [checkpoints]." +
       kReloadAdvice);
}

}  // namespace

Task<void> StagedCheckpoints::Stage(Sandbox& sandbox, std::vector<CheckpointRecord> records,
                                    Fill fill) {
  records_ = std::move(records);
  if (records_.empty()) co_return;
  // Labelled and automatic ones each have `space`. Beyond that come the last labelled one, and the
  // three that trimming spares. This bounds what an import takes before the exact limits apply.
  const uint64_t most_bytes = 2 * config_.space + 4 * sandbox.spec().disk_bytes;
  const bool is_limited = !sandbox.tenant().empty();
  uint64_t bytes = 0;
  std::string newer = sandbox.id();
  co_await AwaitUnmount(loop_, disks_, newer);
  for (auto record = records_.rbegin(); record != records_.rend(); ++record) {
    disks_.space().RequireReserve();
    const auto draft = drafts_[record->label] = std::make_shared<DraftDisk>(disks_, sandbox.id());
    record->disk = draft->name();
    record->sandbox_id = sandbox.id();
    co_await CloneInto(loop_, disks_, newer, draft);
    co_await fill(archive::PartOfCheckpoint(record->label), record->disk, draft);
    co_await AwaitUnmount(loop_, disks_, record->disk);
    co_await disks_.Flush(record->disk);
    const std::vector<std::string> both{std::exchange(newer, record->disk), record->disk};
    if (!is_limited) continue;
    const uint64_t added = co_await Measure(both);
    if ((bytes += added) > most_bytes) RefuseTenantsCheckpoints(config_);
  }
  if (is_limited) co_await AdmitLabelled(sandbox);
}

// Applies the limit with which `checkpoint create` would have admitted the last labelled
// checkpoint.
Task<void> StagedCheckpoints::AdmitLabelled(Sandbox& sandbox) {
  std::vector<std::string> disks{sandbox.id()};
  for (const CheckpointRecord& record : records_) {
    if (!record.automatic()) disks.push_back(record.disk);
  }
  disks.pop_back();
  if (disks.size() < 2) co_return;
  const uint64_t bytes = co_await Measure(disks);
  if (bytes > config_.space) RefuseTenantsCheckpoints(config_);
}

// The bytes that the others have beyond those of the first.
Task<uint64_t> StagedCheckpoints::Measure(std::vector<std::string> disks) {
  auto measure = [&store = disks_.files(), disks] {
    const std::vector<uint64_t> sizes = store.Measure(disks);
    return std::reduce(sizes.begin() + 1, sizes.end());
  };
  co_return co_await loop_.ComputeOnThread<uint64_t>(std::move(measure));
}

// If the transaction fails after this, the sandbox is removed with all its disks.
void StagedCheckpoints::Record() {
  for (const CheckpointRecord& record : records_) store_.Adopt(record);
  for (const auto& [label, draft] : drafts_) draft->Keep();
}

std::string StagedCheckpoints::DiskOf(const std::string& label) const {
  const auto found = drafts_.find(label);
  return found == drafts_.end() ? "" : found->second->name();
}

}  // namespace splox

#include "supervisor/checkpoints/checkpoints.h"

#include <algorithm>
#include <numeric>

#include "base/names.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "supervisor/checkpoints/trim.h"

namespace splox {
namespace {

constexpr size_t kMostNamedCheckpoints = 1000;

// No quota counts a checkpoint, so a tenant's named ones get as much space as its automatic ones.
Task<void> AdmitNamed(Sandbox& sandbox, std::string label) {
  Site& site = sandbox.site();
  std::vector<CheckpointRecord> named = site.checkpoints.Of(sandbox.id());
  std::erase_if(named, [](auto& record) { return record.automatic(); });
  if (std::ranges::count(named, label, &CheckpointRecord::label) > 0) {
    Fail("sandbox " + Quoted(sandbox.name()) + " has a checkpoint " + Quoted(label) +
         " already. Choose another label, or remove it: splox-node checkpoint rm " +
         sandbox.name() + " " + label);
  }
  if (named.size() >= kMostNamedCheckpoints) {
    Fail("a sandbox has at most 1000 checkpoints with labels of yours. Remove some.");
  }
  if (sandbox.tenant().empty() || named.empty()) co_return;
  const std::vector<uint64_t> sizes = co_await MeasureCheckpoints(sandbox, named);
  if (std::reduce(sizes.begin(), sizes.end()) <= site.config.checkpoints.space) co_return;
  Fail("the checkpoints of a tenant's sandbox hold at most " +
       FormatSize(site.config.checkpoints.space) +
       ". Remove some, or have the operator raise space in [checkpoints].");
}

// An empty label makes it automatic.
Task<CheckpointRecord> MakeCheckpoint(Sandbox& sandbox, std::string label, std::string reason) {
  Site& site = sandbox.site();
  if (site.space.RoomBytes() < site.config.reserve) co_await site.space.make_room();
  site.space.RequireReserve();
  DraftDisk copy(site, sandbox.id());
  co_await sandbox.disk().CopyTo(copy.name(), label.empty());
  co_await FlushDisk(site, copy.name());
  CheckpointRecord record{copy.name(), sandbox.id(), label, reason};
  co_await site.store.database().WhenWritable();
  record = site.checkpoints.Add(record);
  copy.Keep();
  if (!label.empty()) co_await site.store.database().Sync(site.loop);
  co_return record;
}

Task<void> MakeNamed(Sandbox& sandbox, CheckpointRecord& record) {
  co_await AdmitNamed(sandbox, record.label);
  record = co_await MakeCheckpoint(sandbox, record.label, "");
}

Task<void> Switch(Sandbox& sandbox, std::string disk, std::string reason, OnRestore record,
                  CheckpointRecord& undo) {
  Site& site = sandbox.site();
  DraftDisk copy(site, sandbox.id());
  co_await CopyDisk(site, disk, copy.name());
  co_await FlushDisk(site, copy.name());
  auto record_all = [&] {
    undo = site.checkpoints.Add({sandbox.disk().name(), sandbox.id(), "", kUndoPrefix + reason});
    record(undo);
  };
  KJ_DEFER(TrimCheckpoints(sandbox.shared_from_this()));
  co_await sandbox.SwitchDisk(copy, reason, record_all);
}

}  // namespace

Task<CheckpointRecord> CreateCheckpoint(SandboxPtr sandbox, std::string label) {
  CheckName("checkpoint", label);
  const auto record = std::make_shared<CheckpointRecord>(CheckpointRecord{.label = label});
  if (record->automatic()) {
    Fail("labels that start with \"auto-\" are the node's own. Choose another.");
  }
  auto made = sandbox->WithDisk([&own = *sandbox, record] { return MakeNamed(own, *record); });
  co_await made;
  co_return *record;
}

Task<std::string> SaveAutomatically(Sandbox& sandbox, std::string reason) {
  const std::string last = co_await sandbox.disk().UnchangedCopy();
  if (!last.empty() && sandbox.site().checkpoints.Find(last)) co_return last;
  const CheckpointRecord made = co_await MakeCheckpoint(sandbox, "", reason);
  TrimCheckpoints(sandbox.shared_from_this());
  co_return made.disk;
}

CheckpointRecord FindCheckpoint(Sandbox& sandbox, const std::string& label) {
  std::vector<std::string> labels;
  for (CheckpointRecord& record : sandbox.site().checkpoints.Of(sandbox.id())) {
    if (record.label == label) return std::move(record);
    if (!record.automatic()) labels.push_back(record.label);
  }
  Fail("sandbox " + Quoted(sandbox.name()) + " has no checkpoint " + Quoted(label) + "." +
       Suggestion(label, labels) + " `splox-node checkpoint list " + sandbox.name() +
       "` shows them all.");
}

kj::Promise<std::vector<uint64_t>> MeasureCheckpoints(
    Sandbox& sandbox, const std::vector<CheckpointRecord>& records) {
  if (records.empty()) return std::vector<uint64_t>();
  std::vector<std::string> names{sandbox.disk().name()};
  for (const CheckpointRecord& record : records) names.push_back(record.disk);
  Site& site = sandbox.site();
  return site.loop.ComputeOnThread<std::vector<uint64_t>>([&disks = site.disks, names] {
    std::vector<uint64_t> sizes = disks.Measure(names);
    sizes.erase(sizes.begin());
    return sizes;
  });
}

kj::Promise<void> RemoveCheckpoints(Site& site, const std::vector<CheckpointRecord>& records) {
  if (records.empty()) return kj::READY_NOW;
  site.space.Balance();
  std::vector<std::string> names;
  for (const CheckpointRecord& record : records) {
    site.checkpoints.Delete(names.emplace_back(record.disk));
  }
  return RemoveDisks(site, std::move(names));
}

Task<CheckpointRecord> RestoreDisk(SandboxPtr sandbox, std::string disk, std::string reason,
                                   OnRestore record) {
  const auto undo = std::make_shared<CheckpointRecord>();
  auto restored = sandbox->WithDisk([&own = *sandbox, disk, reason, record, undo] {
    return Switch(own, disk, reason, record, *undo);
  });
  co_await restored;
  co_return *undo;
}

Sandbox::Origin ForkOf(SandboxPtr source, const std::string& disk) {
  source->RequireDisk();
  Sandbox::Origin origin;
  origin.record = [source](Sandbox& fork) {
    fork.site().memories.CopyNotes(source->id(), fork.id());
  };
  origin.make_disk = [source, disk](Sandbox& fork) {
    auto copied =
        disk.empty()
            ? source->WithDisk([source, to = fork.id()] { return source->disk().CopyTo(to); })
            : CopyDisk(fork.site(), disk, fork.id()).Promise();
    return copied.then([&fork] { return FlushDisk(fork.site(), fork.id()); });
  };
  return origin;
}

// Only beside a disk that its record names, so that lost records cost no files.
Task<void> SweepDisks(Site& site, Sandboxes& sandboxes) {
  if (!std::filesystem::exists(site.state_dir / "disks")) co_return;
  auto list = [&disks = site.disks] { return disks.List(); };
  const auto listed = co_await site.loop.ComputeOnThread<std::vector<std::string>>(std::move(list));
  std::set<std::string> unknown(listed.begin(), listed.end()), owners{DraftDisk::kScratch};
  for (const SandboxPtr& sandbox : sandboxes.List()) {
    if (unknown.erase(sandbox->disk().name()) == 0) continue;
    owners.insert(sandbox->id());
    for (const CheckpointRecord& record : site.checkpoints.Of(sandbox->id())) {
      if (unknown.erase(record.disk) == 0) site.checkpoints.Delete(record.disk);
    }
  }
  std::vector<std::string> strays;
  std::ranges::copy_if(unknown, std::back_inserter(strays),
                       [&](auto& name) { return owners.contains(name.substr(0, name.find('-'))); });
  site.loop.Detach(RemoveDisks(site, std::move(strays)));
}

}  // namespace splox

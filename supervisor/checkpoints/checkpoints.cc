#include "supervisor/checkpoints/checkpoints.h"

#include <algorithm>
#include <numeric>

#include "base/config_advice.h"
#include "base/log.h"
#include "base/names.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "supervisor/checkpoints/steps.h"

namespace splox {
namespace {

constexpr size_t kMostNamedCheckpoints = 1000;

}  // namespace

// No quota counts a checkpoint, so a tenant's named ones get as much space as its automatic ones.
Task<void> Checkpoints::AdmitNamed(Sandbox& sandbox, std::string label) {
  std::vector<CheckpointRecord> named = store_.checkpoints().Of(sandbox.id());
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
  const std::vector<uint64_t> sizes = co_await Measure(sandbox, named);
  if (std::reduce(sizes.begin(), sizes.end()) <= config_.checkpoints.space) co_return;
  Fail("the checkpoints of a tenant's sandbox hold at most " +
       FormatSize(config_.checkpoints.space) +
       ". Remove some, or have the operator raise space in [checkpoints]." + kReloadAdvice);
}

// An empty label makes the checkpoint an automatic one.
Task<CheckpointRecord> Checkpoints::Make(Sandbox& sandbox, std::string label, std::string reason) {
  if (disks_.space().RoomBytes() < config_.reserve) co_await disks_.space().make_room();
  disks_.space().RequireReserve();
  DraftDisk copy(disks_, sandbox.id());
  co_await sandbox.disk().CopyTo(copy.name(), label.empty());
  co_await disks_.Flush(copy.name());
  CheckpointRecord record{copy.name(), sandbox.id(), label, reason};
  co_await store_.database().WhenWritable();
  record = store_.checkpoints().Add(record);
  copy.Keep();
  if (!label.empty()) co_await store_.database().Sync(loop_);
  co_return record;
}

Task<void> Checkpoints::MakeNamed(Sandbox& sandbox, CheckpointRecord& record) {
  co_await AdmitNamed(sandbox, record.label);
  record = co_await Make(sandbox, record.label, "");
}

Task<void> Checkpoints::Switch(Sandbox& sandbox, std::string disk, std::string reason,
                               OnRestore record, CheckpointRecord& undo) {
  DraftDisk copy(disks_, sandbox.id());
  co_await disks_.Copy(disk, copy.name());
  co_await disks_.Flush(copy.name());
  auto record_all = [&] {
    undo =
        store_.checkpoints().Add({sandbox.disk().name(), sandbox.id(), "", kUndoPrefix + reason});
    record(undo);
  };
  KJ_DEFER(Trim(sandbox.shared_from_this()));
  co_await sandbox.SwitchDisk(copy, reason, record_all);
}

Task<CheckpointRecord> Checkpoints::Create(SandboxPtr sandbox, std::string label) {
  CheckName("checkpoint", label);
  const auto record = std::make_shared<CheckpointRecord>(CheckpointRecord{.label = label});
  if (record->automatic()) {
    Fail("labels that start with \"auto-\" are the node's own. Choose another.");
  }
  auto made =
      sandbox->disk().Use([this, &own = *sandbox, record] { return MakeNamed(own, *record); });
  co_await made;
  co_return *record;
}

Task<std::string> Checkpoints::SaveAutomatically(Sandbox& sandbox, std::string reason) {
  const std::string last = co_await sandbox.disk().UnchangedCopy();
  if (!last.empty() && store_.checkpoints().Find(last)) co_return last;
  const CheckpointRecord made = co_await Make(sandbox, "", reason);
  Trim(sandbox.shared_from_this());
  co_return made.disk;
}

Task<void> Checkpoints::SaveInTurn(Sandbox& sandbox, StepToSave asked) {
  std::string saved = asked.disk;  // If a restore has come between, it made that a checkpoint.
  const std::string reason =
      asked.is_first ? "before " + asked.run : asked.run + " step " + std::to_string(asked.step);
  if (sandbox.disk().name() == asked.disk) saved = co_await SaveAutomatically(sandbox, reason);
  const bool is_resumed = asked.is_first && asked.step > 0;
  co_await store_.database().WhenWritable();
  store_.checkpoints().NoteStep(asked.run, asked.step, {is_resumed ? "" : saved, saved});
}

kj::Promise<void> Checkpoints::SaveStep(Sandbox& sandbox, const std::string& run, uint64_t step,
                                        bool is_first) {
  const StepToSave asked{run, step, is_first, sandbox.disk().name()};
  return sandbox.disk().Use([this, &sandbox, asked] { return SaveInTurn(sandbox, asked); });
}

void Checkpoints::SaveLastStep(Sandbox& sandbox, const std::string& run) {
  const uint64_t last = Steps(store_, {.id = run}).last();
  if (store_.checkpoints().Steps(run).size() > last) return;
  loop_.Detach(SaveStep(sandbox, run, last, false).catch_([run](kj::Exception&& failure) {
    log::Info("the last step of ", run, " has no checkpoint: ", failure.getDescription());
  }));
}

CheckpointRecord Checkpoints::Find(Sandbox& sandbox, const std::string& label) {
  std::vector<std::string> labels;
  for (CheckpointRecord& record : store_.checkpoints().Of(sandbox.id())) {
    if (record.label == label) return std::move(record);
    if (!record.automatic()) labels.push_back(record.label);
  }
  Fail("sandbox " + Quoted(sandbox.name()) + " has no checkpoint " + Quoted(label) + "." +
       Suggestion(label, labels) + " `splox-node checkpoint list " + sandbox.name() +
       "` shows them all.");
}

kj::Promise<std::vector<uint64_t>> Checkpoints::Measure(
    Sandbox& sandbox, const std::vector<CheckpointRecord>& records) {
  if (records.empty()) return std::vector<uint64_t>();
  std::vector<std::string> names{sandbox.disk().name()};
  for (const CheckpointRecord& record : records) names.push_back(record.disk);
  return loop_.ComputeOnThread<std::vector<uint64_t>>([&disks = disks_.files(), names] {
    std::vector<uint64_t> sizes = disks.Measure(names);
    sizes.erase(sizes.begin());
    return sizes;
  });
}

kj::Promise<void> Checkpoints::Remove(const std::vector<CheckpointRecord>& records) {
  if (records.empty()) return kj::READY_NOW;
  disks_.space().Balance();
  std::vector<std::string> names;
  for (const CheckpointRecord& record : records) {
    store_.checkpoints().Delete(names.emplace_back(record.disk));
  }
  return disks_.Remove(std::move(names));
}

Task<CheckpointRecord> Checkpoints::Restore(SandboxPtr sandbox, std::string disk,
                                            std::string reason, OnRestore record) {
  const auto undo = std::make_shared<CheckpointRecord>();
  auto restored = sandbox->disk().Use([this, &own = *sandbox, disk, reason, record, undo] {
    return Switch(own, disk, reason, record, *undo);
  });
  co_await restored;
  co_return *undo;
}

Sandbox::Origin Checkpoints::ForkOf(SandboxPtr source, const std::string& disk) {
  source->disk().Require();
  Sandbox::Origin origin;
  origin.record = [this, source](Sandbox& fork) {
    store_.memories().CopyNotes(source->id(), fork.id());
  };
  origin.make_disk = [this, source, disk](Sandbox& fork) {
    auto copied =
        disk.empty()
            ? source->disk().Use([source, to = fork.id()] { return source->disk().CopyTo(to); })
            : disks_.Copy(disk, fork.id()).Promise();
    return copied.then([this, &fork] { return disks_.Flush(fork.id()); });
  };
  return origin;
}

// A copy is removed only if its sandbox's recorded disk exists, so lost records cost no files.
Task<void> Checkpoints::Sweep(Sandboxes& sandboxes) {
  auto list = [&disks = disks_.files()] { return disks.List(); };
  const auto listed = co_await loop_.ComputeOnThread<std::vector<std::string>>(std::move(list));
  std::set<std::string> unknown(listed.begin(), listed.end()), owners{DraftDisk::kScratch};
  for (const SandboxPtr& sandbox : sandboxes.List()) {
    if (unknown.erase(sandbox->disk().name()) == 0) continue;
    owners.insert(sandbox->id());
    for (const CheckpointRecord& record : store_.checkpoints().Of(sandbox->id())) {
      if (unknown.erase(record.disk) == 0) store_.checkpoints().Delete(record.disk);
    }
  }
  std::vector<std::string> strays;
  std::ranges::copy_if(unknown, std::back_inserter(strays),
                       [&](auto& name) { return owners.contains(name.substr(0, name.find('-'))); });
  disks_.RemoveLater(std::move(strays));
}

}  // namespace splox

// The checkpoints of named sandboxes. A copy of a disk is made and flushed first, and a record then
// makes it a checkpoint or a sandbox's disk, so a kill leaves the old state or the new.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "supervisor/checkpoints/removal_policy.h"
#include "supervisor/sandboxes/sandboxes.h"

namespace splox {

class Checkpoints {
 public:
  Checkpoints(EventLoop& loop, const Config& config, Store& store, DiskStore& disks)
      : loop_(loop), config_(config), store_(store), disks_(disks) {}

  Task<CheckpointRecord> Create(SandboxPtr sandbox, std::string label);

  // Makes an automatic checkpoint and returns its disk. If no file has changed since the last one,
  // that one is used again. Call it only from inside Sandbox::WithDisk().
  Task<std::string> SaveAutomatically(Sandbox& sandbox, std::string reason);

  // Makes an automatic checkpoint and records it for a step of a run (see steps.h). `is_first` says
  // that the run begins or resumes at this step.
  kj::Promise<void> SaveStep(Sandbox& sandbox, const std::string& run, uint64_t step,
                             bool is_first);

  // Makes the missing checkpoint of a run that was cut off in the middle of a step.
  void SaveLastStep(Sandbox& sandbox, const std::string& run);

  // Fails if the sandbox has no checkpoint with that label.
  CheckpointRecord Find(Sandbox& sandbox, const std::string& label);

  // Returns each checkpoint's own bytes: those that it shares with neither the sandbox's disk nor a
  // checkpoint earlier in the list.
  kj::Promise<std::vector<uint64_t>> Measure(Sandbox& sandbox,
                                             const std::vector<CheckpointRecord>& records);

  kj::Promise<void> Remove(const std::vector<CheckpointRecord>& records);

  using OnRestore = std::function<void(const CheckpointRecord& undo)>;

  // Gives the sandbox a copy of `disk`. Its old disk becomes a checkpoint that undoes the restore,
  // which is returned. `record` is called inside the transaction that exchanges the disks.
  Task<CheckpointRecord> Restore(SandboxPtr sandbox, std::string disk, std::string reason,
                                 OnRestore record);

  // Returns the origin of a fork: the checkpoint `disk`, or the current files if `disk` is empty.
  Sandbox::Origin ForkOf(SandboxPtr source, const std::string& disk);

  // Measures the automatic checkpoints that RankCheckpoints does not spare. Newest first.
  Task<std::vector<RemovableCheckpoint>> FindRemovable(Sandbox& sandbox);

  // Removes, in the background, the automatic checkpoints that exceed the limits of [checkpoints].
  void Trim(SandboxPtr sandbox);

  // Removes the copies that an earlier supervisor left without a record.
  Task<void> Sweep(Sandboxes& sandboxes);

 private:
  struct StepToSave {
    std::string run;
    uint64_t step;
    bool is_first;
    std::string disk;  // The disk that the sandbox had when the step ended.
  };

  Task<void> AdmitNamed(Sandbox& sandbox, std::string label);
  Task<CheckpointRecord> Make(Sandbox& sandbox, std::string label, std::string reason);
  Task<void> MakeNamed(Sandbox& sandbox, CheckpointRecord& record);
  Task<void> SaveInTurn(Sandbox& sandbox, StepToSave asked);
  Task<void> Switch(Sandbox& sandbox, std::string disk, std::string reason, OnRestore record,
                    CheckpointRecord& undo);
  Task<void> TrimOnce(Sandbox& sandbox);
  Task<void> TrimWhileDue(SandboxPtr sandbox);

  EventLoop& loop_;
  const Config& config_;
  Store& store_;
  DiskStore& disks_;
};

}  // namespace splox

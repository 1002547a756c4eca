// The checkpoints of named sandboxes. A copy of a disk is made and flushed first, and a record then
// makes it a checkpoint or a sandbox's disk, so a kill leaves the old state or the new.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "supervisor/sandboxes/sandboxes.h"

namespace splox {

// An automatic checkpoint that may be removed.
struct Expendable {
  CheckpointRecord record;
  uint64_t bytes;  // What it frees, once the older ones have gone.
  size_t newer;    // How many automatic checkpoints come before it, the spared ones included.
};

class Checkpoints {
 public:
  Checkpoints(EventLoop& loop, const Config& config, Store& store, DiskStore& disks)
      : loop_(loop), config_(config), store_(store), disks_(disks) {}

  Task<CheckpointRecord> Create(SandboxPtr sandbox, std::string label);

  // In the sandbox's turn. Gives the disk of an automatic checkpoint: the last one, if nothing has
  // changed since.
  Task<std::string> SaveAutomatically(Sandbox& sandbox, std::string reason);

  // Makes such a checkpoint and notes it as that of a run's step. See steps.h. `is_first` is for a
  // run that begins or resumes.
  kj::Promise<void> SaveStep(Sandbox& sandbox, const std::string& run, uint64_t step,
                             bool is_first);

  // For a run that was cut off in a step.
  void SaveLastStep(Sandbox& sandbox, const std::string& run);

  // Fails if there is none.
  CheckpointRecord Find(Sandbox& sandbox, const std::string& label);

  // For each, the bytes that it shares with neither the sandbox's disk nor one before it.
  kj::Promise<std::vector<uint64_t>> Measure(Sandbox& sandbox,
                                             const std::vector<CheckpointRecord>& records);

  kj::Promise<void> Remove(const std::vector<CheckpointRecord>& records);

  using OnRestore = std::function<void(const CheckpointRecord& undo)>;

  // Gives the sandbox a copy of `disk`, and returns the checkpoint that its own has become.
  // `record` joins the transaction.
  Task<CheckpointRecord> Restore(SandboxPtr sandbox, std::string disk, std::string reason,
                                 OnRestore record);

  // For a fork of the sandbox as it is, or of `disk` if that is set.
  Sandbox::Origin ForkOf(SandboxPtr source, const std::string& disk);

  // The automatic checkpoints that may be removed, newest first. Three are spared: the newest, the
  // one from which the latest run started, and the one that undoes the latest restore.
  Task<std::vector<Expendable>> FindExpendable(Sandbox& sandbox);

  // Soon removes the oldest of those, beyond the count and the space of [checkpoints].
  void Trim(SandboxPtr sandbox);

  // Removes the copies that an earlier supervisor left without a record.
  Task<void> Sweep(Sandboxes& sandboxes);

 private:
  struct StepToSave {
    std::string run;
    uint64_t step;
    bool is_first;
    std::string disk;  // The sandbox's, when the step ended.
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

// The records of checkpoints, and of which one each step of a run has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

inline constexpr char kAutomaticPrefix[] = "auto-";
inline constexpr char kUndoPrefix[] =
    "before a ";  // Starts the reason of a checkpoint that undoes a restore.

struct CheckpointRecord {
  bool automatic() const { return label.starts_with(kAutomaticPrefix); }
  bool undoes() const { return reason.starts_with(kUndoPrefix); }

  std::string disk;
  std::string sandbox_id;
  std::string label;
  std::string reason;
  int64_t created_at = 0;
};

// The disks of a step's checkpoints. Each is empty if it was never made, or has been removed.
struct StepRecord {
  std::string ended_with;
  std::string went_on_from;  // It differs from `ended_with` if the run was resumed at this step.
};

class CheckpointStore {
 public:
  explicit CheckpointStore(Database& database) : database_(database) {}

  // Returns the record with its time filled in. An empty label becomes the next automatic one.
  CheckpointRecord Add(CheckpointRecord checkpoint);
  void Delete(const std::string& disk);

  // Adds an imported checkpoint with its label and time. Later automatic labels get higher numbers.
  void Adopt(const CheckpointRecord& checkpoint);

  std::optional<CheckpointRecord> Find(const std::string& disk);
  std::vector<CheckpointRecord> Of(const std::string& sandbox_id);  // Oldest first.

  // If a step is noted again, it keeps its first `ended_with` and takes the new `went_on_from`.
  void NoteStep(const std::string& run, uint64_t step, const StepRecord& record);
  void CopySteps(const std::string& from, uint64_t before, const std::string& to);
  void ForgetSteps(const std::string& run);
  std::vector<StepRecord> Steps(const std::string& run);  // From step 0 to the last noted.

  // Returns the checkpoint's disk from which the sandbox's latest run started, or empty text.
  std::string LatestStartIn(const std::string& sandbox_id);

 private:
  Database& database_;
};

}  // namespace splox

// The records of checkpoints, and of which one each step of a run has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

inline constexpr char kAutomaticPrefix[] = "auto-";
inline constexpr char kUndoPrefix[] = "before a ";  // Of a reason.

struct CheckpointRecord {
  bool automatic() const { return label.starts_with(kAutomaticPrefix); }
  bool undoes() const { return reason.starts_with(kUndoPrefix); }

  std::string disk;
  std::string sandbox_id;
  std::string label;
  std::string reason;
  int64_t created_at = 0;
};

// The disks of its checkpoints. Each is empty if there was none, or is none any more.
struct StepRecord {
  std::string ended_with;
  std::string went_on_from;  // Another one if the run was resumed there.
};

class CheckpointStore {
 public:
  explicit CheckpointStore(Database& database) : database_(database) {}

  // Fills in the time, and an empty label with the next automatic one.
  CheckpointRecord Add(CheckpointRecord checkpoint);
  void Delete(const std::string& disk);

  // Adds one from another node, with its label and time. Later automatic ones count on from it.
  void Adopt(const CheckpointRecord& checkpoint);

  std::optional<CheckpointRecord> Find(const std::string& disk);
  std::vector<CheckpointRecord> Of(const std::string& sandbox_id);  // Oldest first.

  // The first to say what a step ended with is believed, and the last to say what came next.
  void NoteStep(const std::string& run, uint64_t step, const StepRecord& record);
  void CopySteps(const std::string& from, uint64_t before, const std::string& to);
  void ForgetSteps(const std::string& run);
  std::vector<StepRecord> Steps(const std::string& run);  // From step 0 to the last noted.

  // The disk of step 0 of the sandbox's latest run that has one. Otherwise empty.
  std::string LatestStartIn(const std::string& sandbox_id);

 private:
  Database& database_;
};

}  // namespace splox

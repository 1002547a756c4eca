#include "supervisor/store/checkpoint_store.h"

#include <cstring>

#include "base/clock.h"

namespace splox {
namespace {

CheckpointRecord ReadCheckpoint(const Database::Row& row) {
  return {row.Text(0), row.Text(1), row.Text(2), row.Text(3), row.Integer(4)};
}

void InsertCheckpoint(Database& database, const CheckpointRecord& checkpoint) {
  database.Run("INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?)",
               {checkpoint.disk, checkpoint.sandbox_id, checkpoint.label, checkpoint.reason,
                checkpoint.created_at});
}

}  // namespace

CheckpointRecord CheckpointStore::Add(CheckpointRecord checkpoint) {
  checkpoint.created_at = NowMilliseconds();
  database_.Transact(Database::Commit::kWritten, [&] {
    if (checkpoint.label.empty()) {
      database_.Run(
          "UPDATE sandboxes SET last_checkpoint = last_checkpoint + 1 WHERE id = ? "
          "RETURNING last_checkpoint",
          {checkpoint.sandbox_id},
          [&](auto& row) { checkpoint.label = kAutomaticPrefix + row.Text(0); });
    }
    InsertCheckpoint(database_, checkpoint);
  });
  return checkpoint;
}

void CheckpointStore::Adopt(const CheckpointRecord& checkpoint) {
  InsertCheckpoint(database_, checkpoint);
  if (!checkpoint.automatic()) return;
  const int64_t number = std::stoll(checkpoint.label.substr(strlen(kAutomaticPrefix)));
  database_.Run("UPDATE sandboxes SET last_checkpoint = max(last_checkpoint, ?) WHERE id = ?",
                {number, checkpoint.sandbox_id});
}

void CheckpointStore::Delete(const std::string& disk) {
  database_.Run("DELETE FROM checkpoints WHERE disk = ?", {disk});
}

std::optional<CheckpointRecord> CheckpointStore::Find(const std::string& disk) {
  std::optional<CheckpointRecord> found;
  database_.Run("SELECT * FROM checkpoints WHERE disk = ?", {disk},
                [&](auto& row) { found = ReadCheckpoint(row); });
  return found;
}

std::vector<CheckpointRecord> CheckpointStore::Of(const std::string& sandbox_id) {
  std::vector<CheckpointRecord> all;
  database_.Run("SELECT * FROM checkpoints WHERE sandbox_id = ? ORDER BY rowid", {sandbox_id},
                [&](auto& row) { all.push_back(ReadCheckpoint(row)); });
  return all;
}

void CheckpointStore::NoteStep(const std::string& run, uint64_t step, const StepRecord& record) {
  database_.Run(
      "INSERT INTO steps VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET went_on_from = ?4",
      {run, static_cast<int64_t>(step), record.ended_with, record.went_on_from});
}

void CheckpointStore::CopySteps(const std::string& from, uint64_t before, const std::string& to) {
  database_.Run(
      "INSERT INTO steps SELECT ?, step, ended_with, went_on_from FROM steps "
      "WHERE run = ? AND step < ?",
      {to, from, static_cast<int64_t>(before)});
}

void CheckpointStore::ForgetSteps(const std::string& run) {
  database_.Run("DELETE FROM steps WHERE run = ?", {run});
}

std::vector<StepRecord> CheckpointStore::Steps(const std::string& run) {
  std::vector<StepRecord> steps;
  database_.Run(
      "SELECT step, (SELECT disk FROM checkpoints WHERE disk = ended_with), "
      "  (SELECT disk FROM checkpoints WHERE disk = went_on_from) "
      "FROM steps WHERE run = ? ORDER BY step",
      {run}, [&](auto& row) {
        steps.resize(row.Integer(0));
        steps.push_back({row.Text(1), row.Text(2)});
      });
  return steps;
}

std::string CheckpointStore::LatestStartIn(const std::string& sandbox_id) {
  std::string disk;
  database_.Run(
      "SELECT ended_with FROM runs JOIN steps ON run = id AND step = 0 WHERE sandbox_id = ? "
      "ORDER BY number DESC LIMIT 1",
      {sandbox_id}, [&](auto& row) { disk = row.Text(0); });
  return disk;
}

}  // namespace splox

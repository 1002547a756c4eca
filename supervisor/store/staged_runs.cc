#include "supervisor/store/staged_runs.h"

namespace splox {

bool StagedRuns::IsTaken(const std::string& run) {
  bool taken = false;
  database_.Run("SELECT 1 FROM runs WHERE id = ?1 UNION SELECT 1 FROM arrivals WHERE run = ?1",
                {run}, [&](auto&) { taken = true; });
  return taken;
}

void StagedRuns::Add(const std::string& run) {
  database_.Run("INSERT INTO arrivals VALUES (?)", {run});
}

void StagedRuns::Complete(const std::string& run) {
  database_.Run("DELETE FROM arrivals WHERE run = ?", {run});
}

void StagedRuns::Discard(const std::string& run) {
  database_.Run(
      "DELETE FROM events WHERE run = ?1 AND EXISTS (SELECT 1 FROM arrivals WHERE run = ?1)",
      {run});
  database_.Run("DELETE FROM arrivals WHERE run = ?", {run});
}

void StagedRuns::DiscardAll() {
  database_.Run("DELETE FROM events WHERE run IN arrivals");
  database_.Run("DELETE FROM arrivals");
}

}  // namespace splox

// The runs whose events an import is writing. Such a run has no record until the import is
// complete, so nothing else finds its events.
#pragma once

#include <string>

#include "supervisor/store/sqlite/database.h"

namespace splox {

class StagedRuns {
 public:
  explicit StagedRuns(Database& database) : database_(database) {}

  // Whether a recorded run or a staged one has that id.
  bool IsTaken(const std::string& run);
  void Add(const std::string& run);

  // Call it once the run has its record. The run then keeps its events.
  void Complete(const std::string& run);

  // These delete the events too. A run that is complete is left alone.
  void Discard(const std::string& run);
  void DiscardAll();

 private:
  Database& database_;
};

}  // namespace splox

// The records of the node's volumes.
#pragma once

#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

struct VolumeRecord {
  std::string disk;
  std::string name;  // A tenant's volume has "@" and the tenant at the end of its name.
  uint64_t bytes = 0;
  int64_t created_at = 0;
  bool whole = false;  // False while it is being made or removed.
};

std::vector<VolumeRecord> ReadVolumeRecords(Database& database);

// Adds the record, or replaces the one of the same disk.
void PutVolumeRecord(Database& database, const VolumeRecord& record);
void DeleteVolumeRecord(Database& database, const std::string& disk);

}  // namespace splox

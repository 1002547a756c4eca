#include "supervisor/store/volume_records.h"

namespace splox {

std::vector<VolumeRecord> ReadVolumeRecords(Database& database) {
  std::vector<VolumeRecord> records;
  database.Run("SELECT disk, name, bytes, created_at, whole FROM volumes", {},
               [&](const Database::Row& row) {
                 records.push_back({row.Text(0), row.Text(1), static_cast<uint64_t>(row.Integer(2)),
                                    row.Integer(3), row.Integer(4) != 0});
               });
  return records;
}

void PutVolumeRecord(Database& database, const VolumeRecord& record) {
  database.Run("INSERT OR REPLACE INTO volumes VALUES (?, ?, ?, ?, ?)",
               {record.disk, record.name, static_cast<int64_t>(record.bytes), record.created_at,
                int64_t{record.whole}});
}

void DeleteVolumeRecord(Database& database, const std::string& disk) {
  database.Run("DELETE FROM volumes WHERE disk = ?", {disk});
}

}  // namespace splox

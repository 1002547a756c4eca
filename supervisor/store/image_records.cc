#include "supervisor/store/image_records.h"

#include "base/errors.h"
#include "base/wording.h"

namespace splox {

std::vector<ImageRecord> ReadImageRecords(Database& database) {
  std::vector<ImageRecord> records;
  database.Run(
      "SELECT name, replaced, source, created_at, image FROM images ORDER BY name, replaced", {},
      [&](const Database::Row& row) {
        records.push_back({row.Text(0), row.Integer(1) != 0, row.Text(2), row.Integer(3)});
        if (records.back().image.ParseFromString(row.Text(4))) return;
        Fail("the record of the image " + Quoted(row.Text(0)) + " is damaged");
      });
  return records;
}

void AddImageRecord(Database& database, const ImageRecord& record) {
  database.Transact(Database::Commit::kWritten, [&] {
    if (!record.replaced) {
      database.Run("UPDATE images SET replaced = 1 WHERE name = ?", {record.name});
    }
    database.Run(record.replaced ? "INSERT OR IGNORE INTO images VALUES (?, ?, 1, ?, ?, ?)"
                                 : "INSERT OR REPLACE INTO images VALUES (?, ?, 0, ?, ?, ?)",
                 {record.name, record.image.id(), record.source, record.created_at,
                  Database::Blob{record.image.SerializeAsString()}});
  });
}

void DeleteImageRecord(Database& database, const ImageRecord& record) {
  database.Run("DELETE FROM images WHERE name = ? AND id = ?", {record.name, record.image.id()});
}

}  // namespace splox

// The records of the node's images: their names, and the layers that each has.
#pragma once

#include <string>
#include <vector>

#include "images/image.pb.h"
#include "supervisor/store/sqlite/database.h"

namespace splox {

struct ImageRecord {
  std::string name;
  bool replaced = false;  // A newer image has taken its name.
  std::string source;
  int64_t created_at = 0;
  images::Image image;
};

// Sorted by name. Fails if a record is damaged.
std::vector<ImageRecord> ReadImageRecords(Database& database);

// Unless the new one is `replaced`, it replaces every image of its name.
void AddImageRecord(Database& database, const ImageRecord& record);
void DeleteImageRecord(Database& database, const ImageRecord& record);

}  // namespace splox

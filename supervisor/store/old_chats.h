// The chats that have expired, and their deletion in small steps.
#pragma once

#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

class OldChats {
 public:
  // Some of the chats whose last run ended before that time, and which no other chat follows. This
  // examines every expired run, so it is for Database::Read.
  static OldChats Find(Database& reader, int64_t before);

  bool empty() const { return chats_.empty(); }

  // A step for Database::WriteInSlices. A chat's oldest runs go first, and a chat that has gone on
  // or been forked since Find keeps those that it still has.
  bool DeleteSome(Database& database);

 private:
  std::string NextRun(Database& database) const;

  std::vector<std::pair<std::string, std::string>> chats_;  // Each with its tenant.
  int64_t before_ = 0;
  int64_t newest_ = 0;      // A run with a higher number has come since Find.
  std::string unfinished_;  // A deleted run that still has events.
};

}  // namespace splox

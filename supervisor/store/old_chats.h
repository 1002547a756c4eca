// Finds the chats that have expired, and deletes them in small steps.
//
// The first step lists a chat in the table expired_chats. The view kept_runs, through which runs
// are looked up, then hides all its runs at once. So neither a reader nor the next supervisor sees
// a part of a chat, however many steps the deletion of its rows takes.
#pragma once

#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

class OldChats {
 public:
  // Finds some of the chats whose last run ended before that time, and from which no other chat was
  // forked. This examines every expired run, so call it through Database::Read.
  static OldChats Find(Database& reader, int64_t before);

  bool empty() const { return chats_.empty(); }

  // Does one step for Database::WriteInSlices. A chat that has been continued or forked since Find
  // stays. Even an empty object completes the deletion that an earlier supervisor began.
  bool DeleteSome(Database& database);

 private:
  bool DeleteHiddenRun(Database& database);
  void HideNextChat(Database& database);

  std::vector<std::pair<std::string, std::string>> chats_;  // Each chat's id and tenant.
  int64_t before_ = 0;
  int64_t newest_ = 0;      // A run with a higher number was added after Find.
  std::string unfinished_;  // A deleted run that still has events.
};

}  // namespace splox

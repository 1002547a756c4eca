// Finds what a run takes over when it begins or is resumed: the messages of its chat that were sent
// and that no model has read, and the attached files that its sandbox may lack.
#pragma once

#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

struct ChatBacklog {
  // This may read a whole chat, so call it through Database::Read. `has_moved` says that the run's
  // sandbox is new, although the records name it.
  static ChatBacklog Find(Database& reader, const std::string& run, const std::string& sandbox_id,
                          bool has_moved);

  // The unread `message.sent` events of earlier runs, and of the run itself. Oldest first.
  std::vector<std::string> earlier_unread;
  std::vector<std::string> own_unread;

  // The "attachments" of the run's own message, unless the run has stored that message already.
  std::string own_attachments;

  // The "attachments" of the other messages whose files went into another sandbox.
  std::vector<std::string> other_attachments;
};

}  // namespace splox

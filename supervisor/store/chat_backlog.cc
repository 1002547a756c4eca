#include "supervisor/store/chat_backlog.h"

#include <algorithm>
#include <set>

#include "base/json_members.h"
#include "rpc/run_event.h"

namespace splox {
namespace {

// Of a chat with more attachments than this, a new sandbox gets the newest.
constexpr size_t kMostRestoredBytes = 256 << 20;

struct RunOfChat {
  std::string follows;
  std::string sandbox_id;
  // The loop stores run.agent only after it has taken over the backlog of the runs before.
  bool has_begun = false;
};

RunOfChat FindRunOfChat(Database& reader, const std::string& id) {
  RunOfChat found;
  reader.Run(
      "SELECT follows, sandbox_id, "
      "  EXISTS (SELECT 1 FROM events WHERE run = ?1 AND type = 'run.agent') "
      "FROM runs WHERE id = ?1",
      {id}, [&](const Database::Row& row) {
        found = {row.Text(0), row.Text(1), row.Integer(2) != 0};
      });
  return found;
}

}  // namespace

ChatBacklog ChatBacklog::Find(Database& reader, const std::string& run,
                              const std::string& sandbox_id, bool has_moved) {
  ChatBacklog backlog;
  std::set<std::string> taken;
  size_t room = kMostRestoredBytes;
  bool wants_unread = true;
  for (std::string id = run; !id.empty() && (wants_unread || room > 0);) {
    const RunOfChat each = FindRunOfChat(reader, id);
    if (each.has_begun && each.sandbox_id == sandbox_id && !has_moved) room = 0;
    const auto note = [&](const Database::Row& row) {
      std::string event = row.Text(0);
      const rpc::EventType type = rpc::EventView(event).type();
      const std::string message(MemberWord(event, "id"));
      const std::string_view files = MemberText(event, "attachments");
      if (type == rpc::EventType::kRunAttachments && !each.has_begun) {
        if (id == run) backlog.own_attachments = files;
      } else if (!files.empty() && room > 0) {
        backlog.other_attachments.emplace_back(files);
        room -= std::min(room, files.size());
      }
      if (type == rpc::EventType::kMessageTaken) taken.insert(message);
      if (type == rpc::EventType::kMessageSent && wants_unread && !taken.contains(message))
        (id == run ? backlog.own_unread : backlog.earlier_unread).push_back(std::move(event));
    };
    reader.Run(
        "SELECT json FROM events WHERE run = ? "
        "  AND type IN ('run.attachments', 'message.sent', 'message.taken') ORDER BY seq DESC",
        {id}, note);
    wants_unread = wants_unread && !each.has_begun;
    id = each.follows;
  }
  std::ranges::reverse(backlog.earlier_unread);
  std::ranges::reverse(backlog.own_unread);
  return backlog;
}

}  // namespace splox

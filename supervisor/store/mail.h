// The records of actors, and their mailboxes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

struct ActorRecord {
  std::string name;  // With "@" and its tenant, if it has one.
  std::string spec;  // A serialized rpc::ActorSpec, without the sandbox's spec.
  std::string sandbox_id;
  std::string chat;
  std::string halt;  // Empty, stopped or failed.
  std::string error;
};

struct ActorMessage {
  bool is_open() const { return status == "waiting" || status == "running"; }

  int64_t id = 0;
  std::string key;
  std::string source;
  std::string text;  // Only Mail::Next gives all of it. The other lookups give its beginning.
  int64_t received_at = 0;
  std::string status = "waiting";
  std::string run;
  int64_t restarts = 0;
};

// Nothing here flushes. A change is acknowledged only after Database::Sync.
class Mail {
 public:
  explicit Mail(Database& database) : database_(database) {}

  void Put(const ActorRecord& actor);
  void Delete(const std::string& actor);
  std::vector<ActorRecord> Actors();

  // Returns the message's id. If the mailbox is full, it fails with an error that invites a retry.
  int64_t Add(const std::string& actor, const ActorMessage& message);
  void Update(const ActorMessage& message);

  // Lets a later message have the key that this one has.
  void ReleaseKey(int64_t id);

  std::optional<ActorMessage> Find(const std::string& actor, int64_t id);
  std::optional<ActorMessage> FindByKey(const std::string& actor, const std::string& key);
  std::optional<ActorMessage> Next(const std::string& actor);  // With its whole message.
  std::vector<ActorMessage> Latest(const std::string& actor, int64_t limit);  // Newest first.
  int64_t CountOpen(const std::string& actor);
  bool HasWaitingFrom(const std::string& actor, const std::string& source);

  // These two delete a few messages, and return whether to call again.
  bool DeleteAnswered(int64_t before);
  bool DeleteAnsweredOf(const std::string& actor);

  // Returns when a schedule is next due, or zero if that is not recorded. `rule` holds the
  // schedule's name and times, so a schedule that was changed starts afresh.
  int64_t Due(const std::string& actor, const std::string& rule);
  void SetDue(const std::string& actor, const std::string& rule, int64_t due);
  void ForgetSchedules(const std::string& actor);

 private:
  std::vector<ActorMessage> Select(const char* sql, std::initializer_list<Database::Value> values);

  Database& database_;
};

}  // namespace splox

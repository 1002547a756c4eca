// The records of actors, and their mailboxes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

struct ActorRecord {
  std::string name;  // With "@" and its tenant, if it has one.
  std::string spec;  // A serialized rpc::ActorSpec, without the sandbox's.
  std::string sandbox_id;
  std::string chat;
  std::string halt;  // Empty, stopped or failed.
  std::string error;
};

struct Letter {
  bool is_open() const { return status == "waiting" || status == "running"; }

  int64_t id = 0;
  std::string key;
  std::string source;
  std::string message;  // Its start, unless it is to be answered.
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

  // Refuses, for now, if the mailbox is full.
  int64_t Add(const std::string& actor, const Letter& letter);
  void Update(const Letter& letter);

  std::optional<Letter> Find(const std::string& actor, int64_t id);
  std::optional<Letter> FindByKey(const std::string& actor, const std::string& key);
  std::optional<Letter> Next(const std::string& actor);                 // With its whole message.
  std::vector<Letter> Latest(const std::string& actor, int64_t limit);  // Newest first.
  int64_t CountOpen(const std::string& actor);
  bool HasWaitingFrom(const std::string& actor, const std::string& source);

  // These two do a little at a time, and return whether to go on.
  bool DeleteAnswered(int64_t before);
  bool DeleteAnsweredOf(const std::string& actor);

  // When a schedule is next due, or zero. `rule` tells it from others, and from its earlier forms.
  int64_t Due(const std::string& actor, const std::string& rule);
  void SetDue(const std::string& actor, const std::string& rule, int64_t due);
  void ForgetSchedules(const std::string& actor);

 private:
  std::vector<Letter> Select(const char* sql, std::initializer_list<Database::Value> values);

  Database& database_;
};

}  // namespace splox

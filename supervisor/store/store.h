// The records of sandboxes, runs, their events and artifacts, in the SQLite database node.db.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/store/checkpoint_store.h"
#include "supervisor/store/memories.h"
#include "supervisor/store/spending_store.h"
#include "supervisor/store/sqlite/database.h"

namespace splox {

struct SandboxRecord {
  std::string id;
  std::string name;
  std::string spec;  // A serialized rpc::SandboxSpec.
  int64_t created_at;
  bool whole;                      // False while it is being made or removed.
  std::string wanted = "running";  // Or paused, full (paused for space), stopped or asleep.
  std::string disk;                // At first its id, and another after each restore.
  std::string note;
};

struct RunRecord {
  std::string id;
  std::string chat;
  std::string sandbox_id;
  std::string sandbox_name;
  std::string request;  // A serialized rpc::RunRequest.
  std::string parent;
  std::string follows;  // The run whose history it goes on from.
  std::string memory;   // Its scope in Memories.

  // For a new run, the store fills these in.
  std::string status;
  std::string program;
  std::string agent;
  int64_t started_at = 0;
  int64_t finished_at = 0;
  rpc::RunSpending spending;
};

// An empty field matches every run.
struct RunFilter {
  std::string id;
  std::string sandbox_name;
  std::string chat;
  std::string status;
  int64_t limit = -1;
  std::optional<std::string> tenant;  // Empty text means the node's own.
};

struct EventRecord {
  static EventRecord Of(std::string json);

  std::string type;
  std::string json;
};

struct ArtifactRecord {
  std::string id;
  std::string run;
  std::string sandbox_name;
  std::string name;
  int64_t bytes;
  int64_t created_at;
};

class Store {
 public:
  explicit Store(const std::filesystem::path& path);

  // Runs `query` on a thread, like Database::Read. Use it for the methods whose time grows with the
  // store or with a chat.
  template <typename T>
  kj::Promise<T> Read(EventLoop& loop, kj::Function<T(Store&)> query) {
    return database_.Read<T>(loop, [query = kj::mv(query)](Database& reader) mutable {
      Store store(reader);
      return query(store);
    });
  }

  // Returns the random id that was made when the database was created.
  std::string NodeId();

  void AddSandbox(const SandboxRecord& sandbox);

  // Marks the sandbox as whole, and stores the name, spec and time that it has by then.
  void CompleteSandbox(const SandboxRecord& sandbox);

  // Marks the sandbox as not whole, so that the next supervisor removes what is left of it.
  void AbandonSandbox(const std::string& id);

  void RenameSandbox(const std::string& id, const std::string& name);
  void WantSandbox(const std::string& id, const std::string& wanted);
  void ChangeSandbox(const std::string& id, const std::string& spec);
  void ChangeDisk(const std::string& id, const std::string& disk);
  void ChangeNote(const std::string& id, const std::string& note);
  void DeleteSandbox(const std::string& id);
  std::vector<SandboxRecord> Sandboxes();

  void AddRun(const RunRecord& run);
  void DeleteRun(const std::string& id);
  void ReopenRun(const std::string& id);

  // Assigns the run to that sandbox, with that scope in Memories.
  void MoveRun(const std::string& id, const std::string& sandbox_id,
               const std::string& sandbox_name, const std::string& memory);

  // Gives an imported run the status and the times that it had on another node.
  void SetRunStatus(const std::string& id, const std::string& status, int64_t started_at,
                    int64_t finished_at);

  // The ids of the runs of a sandbox's chats and of the runs that those follow, oldest first.
  std::vector<std::string> RunsOfChatsIn(const std::string& sandbox_id);

  std::vector<RunRecord> Runs(const RunFilter& filter);  // Newest first.
  Payer PayerOf(const std::string& run, const std::string& sandbox_name);
  std::string LastRunOf(const std::string& chat, const std::string& tenant);  // Or empty.

  // With a status, the same transaction marks the run as finished. It also charges the requests
  // among the events to `payer`. Without a payer, the events are copies and nobody is charged.
  void AppendEvents(const std::string& run, uint64_t first, const std::vector<EventRecord>& events,
                    const std::string& status = "", const Payer* payer = nullptr);
  std::vector<std::string> Events(const std::string& run, uint64_t from, uint64_t until);
  uint64_t EventCount(const std::string& run);

  // The "message" events, oldest first. A chat's are those of its last run and those that it
  // follows, without the oldest runs of a very long chat.
  std::vector<std::string> RunMessages(const std::string& run);
  std::vector<std::string> ChatMessages(const std::string& chat, const std::string& tenant);

  // The run's last event of that type, or empty text.
  std::string LastEvent(const std::string& run, const std::string& type);

  // Gives a few free pages back to the file system, and returns whether more are left.
  bool Shrink();

  void AddArtifact(const ArtifactRecord& artifact);
  void DeleteArtifact(const std::string& id);
  void MoveArtifact(const std::string& id, const std::string& sandbox_name);
  std::optional<ArtifactRecord> FindArtifact(const std::string& id);
  int64_t ArtifactBytes();

  // Returns the artifacts of one run, or all of them if `run` is empty. Oldest first.
  std::vector<ArtifactRecord> Artifacts(const std::string& run);
  std::vector<std::string> OldArtifacts(int64_t before);

  CheckpointStore& checkpoints() { return checkpoints_; }
  Memories& memories() { return memories_; }
  SpendingStore& spending() { return spending_; }

  // For transactions and flushes. Statements are run only in this folder.
  Database& database() { return database_; }

 private:
  explicit Store(Database& reader) : database_(reader) {}

  std::vector<std::string> Texts(const char* sql, std::initializer_list<Database::Value> values);

  std::unique_ptr<Database> own_;  // Null in the Store that Read hands to a query.
  Database& database_;
  CheckpointStore checkpoints_{database_};
  Memories memories_{database_};
  SpendingStore spending_{database_};
};

}  // namespace splox

// The node's records.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/store/database.h"

namespace splox {

struct SandboxRecord {
  std::string id;
  std::string name;
  std::string spec;  // A serialized rpc::SandboxSpec.
  int64_t created_at;
  bool whole;  // False while it is being made or removed.
};

struct RunRecord {
  std::string id;
  std::string chat;
  std::string sandbox_id;
  std::string sandbox_name;
  std::string request;  // A serialized rpc::RunRequest.
  std::string parent;

  // The store's to fill in.
  std::string status;
  std::string program;
  std::string agent;
  int64_t started_at = 0;
  int64_t finished_at = 0;
};

// An empty field matches every run.
struct RunFilter {
  std::string id;
  std::string sandbox_name;
  std::string chat;
  std::string status;
  int64_t limit = -1;
};

struct EventRecord {
  std::string type;
  std::string json;
};

struct CallRecord {
  std::string_view run;
  std::string_view sandbox_id;
  std::string_view tool;
  std::string_view arguments;
  std::string_view error_kind;
  int64_t started_at;
  int64_t duration_microseconds;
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

  // Made once, with the store.
  std::string NodeId();

  void AddSandbox(const SandboxRecord& sandbox);
  void MarkSandbox(const std::string& id, bool whole);
  void DeleteSandbox(const std::string& id);
  std::vector<SandboxRecord> Sandboxes();

  void AddRun(const RunRecord& run);
  void ReopenRun(const std::string& id);
  std::vector<RunRecord> Runs(const RunFilter& filter);  // Newest first.

  // With a status, the same transaction marks the run as finished.
  void AppendEvents(const std::string& run, uint64_t first, const std::vector<EventRecord>& events,
                    const std::string& status = "");
  std::vector<std::string> Events(const std::string& run, uint64_t from, uint64_t until);
  uint64_t EventCount(const std::string& run);

  // The "message" events, oldest first.
  std::vector<std::string> RunMessages(const std::string& run);
  std::vector<std::string> ChatMessages(const std::string& chat);

  void AddCall(const CallRecord& call);

  void AddArtifact(const ArtifactRecord& artifact);
  void DeleteArtifact(const std::string& id);
  std::optional<ArtifactRecord> FindArtifact(const std::string& id);
  int64_t ArtifactBytes();

  // Of one run, or all. Oldest first.
  std::vector<ArtifactRecord> Artifacts(const std::string& run);

 private:
  std::vector<std::string> Texts(const char* sql, std::initializer_list<Database::Value> values);

  Database database_;
};

}  // namespace splox

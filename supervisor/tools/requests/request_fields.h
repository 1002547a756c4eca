// The fields of the requests that code in a sandbox makes of the node. Each struct's comment names
// its request, and Decode() throws if a field is missing or has the wrong type.
//
// A `const Json&` field is only passed on, and its receiver checks it. It refers into the JSON that
// was decoded, so it lasts as long as the Request does.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/json_text.h"

namespace splox {

// files.read: copies `path` from the caller's sandbox to the package's.
struct FileRead {
  static FileRead Decode(const Json& fields);

  int64_t most_bytes;
  const Json& path;
  const Json& to;
};

// files.write: copies `source` from the package's sandbox to the caller's.
struct FileWrite {
  static FileWrite Decode(const Json& fields);

  const Json& source;
  const Json& path;
  const Json& bytes;
};

// memory.save.
struct NewNote {
  static NewNote Decode(const Json& fields);

  std::string text;
};

// memory.forget.
struct NoteReference {
  static NoteReference Decode(const Json& fields);

  int64_t id;
};

// harness.mcp_tools.
struct McpServerReference {
  static McpServerReference Decode(const Json& fields);

  std::string id;
};

// harness.hooks, and the agents.* requests that are about one run.
struct RunReference {
  static RunReference Decode(const Json& fields);

  std::string run;
};

// harness.before.
struct HookTrial {
  static HookTrial Decode(const Json& fields);

  const Json& program;
  const Json& call;
};

// harness.eval.
struct EvalOrder {
  static EvalOrder Decode(const Json& fields);

  std::string name;
  double timeout_seconds;
  std::string provider;
  std::string model;
  std::string draft_json;
};

// harness.keep.
struct ArtifactToKeep {
  static ArtifactToKeep Decode(const Json& fields);

  const Json& path;
  std::string name;
};

// agents.call. `specs` and `methods` are as in CodeAgents.
struct AgentCall {
  static AgentCall Decode(const Json& fields);

  std::map<std::string, std::string> specs;
  std::map<std::string, std::string> methods;
  std::string program;
  std::string agent;
  std::string provider;
  std::string model;
  std::string chat;
  std::string schema;
  bool waits;
  std::string tool;
  const Json& prompt;
  bool wants_events;
};

// agents.return. `reply` is a string that holds a frame like a tool host's.
struct MethodReturn {
  static MethodReturn Decode(const Json& fields);

  std::string call;
  const Json& reply;
};

// agents.tasks.
struct TaskBoard {
  static TaskBoard Decode(const Json& fields);

  const Json& board;
  const Json& rows;
};

// llm.ask. By default the caller's own run and that run's model answer.
struct ModelQuestion {
  static ModelQuestion Decode(const Json& fields);

  std::string prompt;
  std::optional<std::string> run;
  std::optional<std::string> model;
};

// store.get.
struct StoreRead {
  static StoreRead Decode(const Json& fields);

  std::string key;
};

// store.set.
struct StoreWrite {
  static StoreWrite Decode(const Json& fields);

  std::string key;
  std::string json;
};

// sudo.run.
struct SudoCommand {
  static SudoCommand Decode(const Json& fields);

  const Json& env;
  bool has_terminal;
  const Json& command;
  const Json& cwd;
  const Json& rendezvous;
  const Json& umask;
};

// memory.recall.
struct MemoryQuery {
  enum class Kind : uint8_t { kMatch, kContaining, kChats, kMessages };

  static MemoryQuery Decode(const Json& fields);

  Kind kind = Kind::kMessages;
  int64_t limit = 0;
  std::string query;   // For kMatch, a full-text query. For kContaining, a JSON list of strings.
  std::string chat;    // Only kMessages uses it.
  int64_t offset = 0;  // Only kChats and kMessages use it.
};

}  // namespace splox

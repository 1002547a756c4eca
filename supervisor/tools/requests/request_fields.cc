#include "supervisor/tools/requests/request_fields.h"

#include <nlohmann/json.hpp>

namespace splox {
namespace {

std::optional<std::string> OptionalField(const Json& fields, const char* key) {
  if (!fields.contains(key)) return std::nullopt;
  return fields.at(key).get<std::string>();
}

}  // namespace

FileRead FileRead::Decode(const Json& fields) {
  return {.most_bytes = fields.at("most_bytes"), .path = fields.at("path"), .to = fields.at("to")};
}

FileWrite FileWrite::Decode(const Json& fields) {
  return {.source = fields.at("source"), .path = fields.at("path"), .bytes = fields.at("bytes")};
}

NewNote NewNote::Decode(const Json& fields) { return {.text = fields.at("text")}; }

NoteReference NoteReference::Decode(const Json& fields) { return {.id = fields.at("id")}; }

McpServerReference McpServerReference::Decode(const Json& fields) {
  return {.id = fields.at("id")};
}

RunReference RunReference::Decode(const Json& fields) { return {.run = fields.at("run")}; }

HookTrial HookTrial::Decode(const Json& fields) {
  return {.program = fields.at("program"), .call = fields.at("call")};
}

EvalOrder EvalOrder::Decode(const Json& fields) {
  return {.name = fields.at("name"),
          .timeout_seconds = fields.at("timeout"),
          .provider = fields.at("provider"),
          .model = fields.at("model"),
          .draft_json = Dump(fields.value("draft", Json()))};
}

ArtifactToKeep ArtifactToKeep::Decode(const Json& fields) {
  return {.path = fields.at("path"), .name = fields.at("name")};
}

AgentCall AgentCall::Decode(const Json& fields) {
  return {.specs = fields.at("specs").get<std::map<std::string, std::string>>(),
          .methods = fields.at("methods").get<std::map<std::string, std::string>>(),
          .program = fields.value("program", ""),
          .agent = fields.at("agent"),
          .provider = fields.value("provider", ""),
          .model = fields.value("model", ""),
          .chat = fields.value("chat", ""),
          .schema = fields.value("schema", ""),
          .waits = fields.at("waits"),
          .tool = fields.at("tool"),
          .prompt = fields.at("prompt"),
          .wants_events = fields.value("events", false)};
}

MethodReturn MethodReturn::Decode(const Json& fields) {
  return {.call = fields.at("call"), .reply = fields.at("reply")};
}

TaskBoard TaskBoard::Decode(const Json& fields) {
  return {.board = fields.at("board"), .rows = fields.at("rows")};
}

ModelQuestion ModelQuestion::Decode(const Json& fields) {
  return {.prompt = fields.at("prompt"),
          .run = OptionalField(fields, "run"),
          .model = OptionalField(fields, "model")};
}

StoreRead StoreRead::Decode(const Json& fields) { return {.key = fields.at("key")}; }

StoreWrite StoreWrite::Decode(const Json& fields) {
  return {.key = fields.at("key"), .json = fields.at("json")};
}

SudoCommand SudoCommand::Decode(const Json& fields) {
  return {.env = fields.at("env"),
          .has_terminal = fields.at("terminal"),
          .command = fields.at("command"),
          .cwd = fields.at("cwd"),
          .rendezvous = fields.at("rendezvous"),
          .umask = fields.at("umask")};
}

MemoryQuery MemoryQuery::Decode(const Json& fields) {
  const std::string what = fields.at("what");
  const int64_t limit = fields.at("limit");
  if (what == "match") return {.kind = Kind::kMatch, .limit = limit, .query = fields.at("query")};
  if (what == "containing") {
    return {.kind = Kind::kContaining, .limit = limit, .query = Dump(fields.at("query"))};
  }
  const int64_t offset = fields.at("offset");
  if (what == "chats") return {.kind = Kind::kChats, .limit = limit, .offset = offset};
  return {.kind = Kind::kMessages, .limit = limit, .chat = fields.at("chat"), .offset = offset};
}

}  // namespace splox

#include "supervisor/tools/requests/memory_requests.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"

namespace splox {
namespace {

std::string Search(Memories memories, const std::string& scope, const Json& asked) {
  const std::string what = asked.at("what");
  const int64_t limit = asked.at("limit");
  if (what == "match") return memories.Match(scope, asked.at("query"), limit);
  if (what == "containing") return memories.Containing(scope, Dump(asked.at("query")), limit);
  if (what == "chats") return memories.Chats(scope, asked.at("offset"), limit);
  return memories.Messages(scope, asked.at("chat"), asked.at("offset"), limit);
}

}  // namespace

Task<std::string> MemoryRequests::Recall(Request request) {
  const std::string scope = request.run->sandbox().memory_scope();
  co_await parts_.store.memories().Update(parts_.loop, scope);
  auto search = [scope, asked = request.arguments](Database& reader) {
    return Search(Memories(reader), scope, *asked);
  };
  co_return co_await parts_.store.database().Read<std::string>(parts_.loop, std::move(search));
}

Task<std::string> MemoryRequests::SaveNote(Request request) {
  const Note note{0, NowMilliseconds(), request.run->secrets().Redact(request["text"])};
  parts_.space.RequireReserve();
  co_return std::to_string(
      parts_.store.memories().Save(request.run->sandbox().memory_scope(), note));
}

Task<std::string> MemoryRequests::ForgetNote(Request request) {
  co_return Dump(
      parts_.store.memories().Forget(request.run->sandbox().memory_scope(), request["id"]));
}

Task<std::string> MemoryRequests::ListNotes(Request request) {
  auto list = [scope = request.run->sandbox().memory_scope()](Database& reader) {
    Json notes = Json::array();
    for (const Note& note : Memories(reader).Notes(scope)) {
      notes.push_back({{"id", note.id}, {"time", note.time}, {"text", note.text}});
    }
    return Dump(notes);
  };
  co_return co_await parts_.store.database().Read<std::string>(parts_.loop, std::move(list));
}

}  // namespace splox

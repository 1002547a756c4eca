#include "supervisor/tools/requests/memory_requests.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"

namespace splox {
namespace {

std::string Search(Memories memories, const std::string& scope, const MemoryQuery& asked) {
  switch (asked.kind) {
    case MemoryQuery::Kind::kMatch:
      return memories.Match(scope, asked.query, asked.limit);
    case MemoryQuery::Kind::kContaining:
      return memories.Containing(scope, asked.query, asked.limit);
    case MemoryQuery::Kind::kChats:
      return memories.Chats(scope, asked.offset, asked.limit);
    case MemoryQuery::Kind::kMessages:
      break;
  }
  return memories.Messages(scope, asked.chat, asked.offset, asked.limit);
}

}  // namespace

Task<std::string> MemoryRequests::Recall(Request request) {
  const std::string scope = request.run->sandbox().memory_scope();
  co_await parts_.store.memories().Update(parts_.loop, scope);
  auto search = [scope, asked = request.arguments](Database& reader) {
    return Search(Memories(reader), scope, MemoryQuery::Decode(*asked));
  };
  co_return co_await parts_.store.database().Read<std::string>(parts_.loop, std::move(search));
}

Task<std::string> MemoryRequests::SaveNote(Request request) {
  const Note note{0, NowMilliseconds(), request.run->secrets().Redact(request.As<NewNote>().text)};
  parts_.space.RequireReserve();
  co_return std::to_string(
      parts_.store.memories().Save(request.run->sandbox().memory_scope(), note));
}

Task<std::string> MemoryRequests::ForgetNote(Request request) {
  co_return Dump(parts_.store.memories().Forget(request.run->sandbox().memory_scope(),
                                                request.As<NoteReference>().id));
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

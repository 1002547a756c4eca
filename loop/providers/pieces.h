// For APIs whose reply is a list of text, calls and signed thoughts, and must return in that order.
// A message holds its text and calls once; its `replay` says only how they were laid out.
#pragma once

#include <map>
#include <set>

#include "loop/json.h"
#include "loop/providers/dialect.h"

namespace splox::loop {

struct Piece {
  enum class Kind { kText, kCall, kThought };

  Kind kind;
  Json kept;  // A whole thought, or what came with the text or the call. May be null.
  std::string text;
  Call call;
};

// A reply that is still arriving.
class PieceReader : public ReplyReader {
 public:
  bool Read(const SseEvent& event, std::vector<Delta>& deltas) final;
  Message TakeReply() final;

 protected:
  // As Read, for an event that is a JSON object and no error.
  virtual bool ReadChunk(const Json& chunk) = 0;

  // Valid until the next is added.
  Piece& Add(Piece::Kind kind);
  void Show(Delta::Kind kind, const std::string& text);
  void Write(Piece& piece, const std::string& text);

  // Counts towards the limit on a reply.
  std::string Counted(std::string text);
  Json CountedJson(Json kept);

  Message reply_{.role = Message::Role::kAssistant};
  std::vector<Piece> pieces_;

 private:
  std::vector<Delta> deltas_;
  size_t size_ = 0;
  size_t calls_ = 0;
};

// Leaves `count` as it is unless `object` has such a number.
void ReadCount(const Json& object, std::string_view key, uint64_t& count);

// An assistant's message in the order written, with what was kept only if it is the API's `own`.
// It holds the text and calls as they are now, even if a hook has changed them.
std::vector<Piece> LayOut(const Message& message, bool own);

// Ids from another provider may repeat from round to round, or have any characters.
class CallIds {
 public:
  const std::string& OfCall(const std::string& id);
  const std::string& OfResult(const std::string& id) { return latest_[id]; }

 private:
  std::map<std::string, std::string> latest_;
  std::set<std::string> used_;
};

// Messages that alternate, from a user's to a user's, whatever order they are added in.
class Turns {
 public:
  // The key of a message's list, and how to write text as an entry of it.
  Turns(const char* list, Json (*text)(const std::string&)) : list_(list), text_(text) {}

  void Add(const char* role, Json entry);
  Json Take();

 private:
  const char* list_;
  Json (*text_)(const std::string&);
  Json turns_ = Json::array();
};

std::string DataUrl(const Image& image);

// `path`, below `version` unless the base URL ends in a version of its own.
std::string BelowVersion(const Provider& provider, const char* version, const std::string& path);

}  // namespace splox::loop

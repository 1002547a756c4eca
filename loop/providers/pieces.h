// Shared code for APIs whose reply is a list of *pieces*: text, calls and signed thoughts. They
// must be sent back in the same order. A Message holds its text and calls only once, and its
// `replay` records how they were laid out.
#pragma once

#include <map>
#include <set>

#include "loop/json.h"
#include "loop/providers/dialect.h"

namespace splox::loop {

// The signature that Google documents for a call that Gemini did not write.
inline constexpr char kForeignSignature[] = "skip_thought_signature_validator";

struct Piece {
  enum class Kind { kText, kCall, kThought };

  Kind kind;
  // Data to send back unchanged: a whole thought, or what came with the text or the call. May be
  // null.
  Json kept;
  std::string text;
  Call call;
};

// Collects the pieces of a reply that is still arriving.
class PieceReader : public ReplyReader {
 public:
  bool Read(const SseEvent& event, std::vector<Delta>& deltas) final;
  Message TakeReply() final;
  const Usage& usage() const final { return reply_.usage; }

 protected:
  // Like Read, for an event that is a JSON object and is not an error.
  virtual bool ReadChunk(const Json& chunk) = 0;

  // The reference is valid until the next piece is added.
  Piece& Add(Piece::Kind kind);
  void Show(Delta::Kind kind, const std::string& text);
  void Write(Piece& piece, const std::string& text);

  // These return their argument, and count its size towards the limit on a reply.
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

// Returns the pieces of an assistant's message in the order in which they were written. `kept` is
// filled in only if `own` says that this model wrote the message. The pieces have the current text
// and calls, even if a hook has changed them.
std::vector<Piece> LayOut(const Message& message, bool own);

// Gives calls ids that are unique and valid. Ids from another provider may repeat from round to
// round, or contain any characters.
class CallIds {
 public:
  const std::string& OfCall(const std::string& id);
  const std::string& OfResult(const std::string& id) { return latest_[id]; }

 private:
  std::map<std::string, std::string> latest_;
  std::set<std::string> used_;
};

// Builds a list of messages whose roles alternate, and that starts and ends with a user's message,
// whatever roles are added.
class Turns {
 public:
  // `list` is the key of the list in each message. `text` turns text into an entry of that list.
  Turns(const char* list, Json (*text)(const std::string&)) : list_(list), text_(text) {}

  void Add(const char* role, Json entry);
  Json Take();

 private:
  const char* list_;
  Json (*text_)(const std::string&);
  Json turns_ = Json::array();
};

std::string DataUrl(const Image& image);

// Returns `path` with `version` in front, unless the base URL already ends in a version.
std::string BelowVersion(const Provider& provider, const char* version, const std::string& path);

}  // namespace splox::loop

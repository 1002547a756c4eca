#include "loop/providers/pieces.h"

#include <algorithm>

#include "base/ascii.h"
#include "loop/providers/failure.h"

namespace splox::loop {
namespace {

using Kind = Piece::Kind;

constexpr const char* kKindNames[] = {"text", "call", "thought"};
constexpr char kUser[] = "user";
constexpr char kFiller[] = "Continue.";

std::vector<Piece> ReadLayout(const Message& message) {
  const Json replay = ParseJsonOrNull(message.replay);
  const Json& layout = Member(replay, "layout");
  size_t written = 0;
  for (const Json& entry : layout) {
    uint64_t size = 0;
    ReadCount(entry, "bytes", size);
    written += size;
  }
  std::vector<Piece> pieces;
  std::string_view text = message.text;
  auto call = message.calls.begin();
  for (const Json& entry : layout) {
    const std::string& kind = TextMember(entry, "kind");
    const Json& kept = Member(entry, "kept");
    if (kind == "text") {
      uint64_t size = text.size();
      if (written == message.text.size()) ReadCount(entry, "bytes", size);
      pieces.push_back({Kind::kText, kept, std::string(text.substr(0, size))});
      text.remove_prefix(pieces.back().text.size());
    } else if (kind == "call") {
      if (call != message.calls.end()) pieces.push_back({Kind::kCall, kept, "", *call++});
    } else if (kept.is_object()) {
      pieces.push_back({Kind::kThought, kept});
    }
  }
  return pieces;
}

}  // namespace

bool PieceReader::Read(const SseEvent& event, std::vector<Delta>& deltas) {
  if (event.data.empty() || event.type == "ping" || event.data == "[DONE]") return false;
  const Json chunk = ParseJsonOrNull(event.data);
  if (event.type == "error" || TextMember(chunk, "type") == "error" ||
      !Member(chunk, "error").is_null()) {
    throw ExplainStreamError(event.data);
  }
  if (!chunk.is_object()) throw ProviderFailure("sent a broken event: " + event.data, true);
  const bool last = ReadChunk(chunk);
  if (size_ > kMaxReplyBytes || calls_ + reply_.media.size() > kMaxCallsPerReply)
    throw ReplyTooLarge();
  for (Delta& delta : std::exchange(deltas_, {})) deltas.push_back(std::move(delta));
  return last;
}

Message PieceReader::TakeReply() {
  Json layout;
  bool keeps = false;
  for (Piece& piece : pieces_) {
    if (piece.kind == Kind::kThought && piece.kept.is_null()) continue;
    Json entry = {{"kind", kKindNames[static_cast<int>(piece.kind)]}};
    if (piece.kind == Kind::kText) {
      entry["bytes"] = piece.text.size();
      reply_.text += piece.text;
    }
    if (piece.kind == Kind::kCall) reply_.calls.push_back(std::move(piece.call));
    keeps |= !piece.kept.empty();
    if (!piece.kept.empty()) entry["kept"] = std::move(piece.kept);
    layout.push_back(std::move(entry));
  }
  if (keeps) reply_.replay = DumpJson({{"layout", std::move(layout)}});
  return std::move(reply_);
}

Piece& PieceReader::Add(Kind kind) {
  size_ += sizeof(Piece);
  calls_ += kind == Kind::kCall;
  pieces_.push_back({kind});
  return pieces_.back();
}

void PieceReader::Show(Delta::Kind kind, const std::string& text) {
  if (!text.empty()) deltas_.push_back({kind, text});
}

void PieceReader::Write(Piece& piece, const std::string& text) {
  piece.text += Counted(text);
  Show(Delta::Kind::kText, text);
}

std::string PieceReader::Counted(std::string text) {
  size_ += text.size();
  return text;
}

Json PieceReader::CountedJson(Json kept) {
  size_ += DumpJson(kept).size();
  return kept;
}

void ReadCount(const Json& object, std::string_view key, uint64_t& count) {
  if (const Json& given = Member(object, key); given.is_number_unsigned()) given.get_to(count);
}

std::vector<Piece> LayOut(const Message& message, bool own) {
  if (IsBlank(message.text) && message.calls.empty()) return {};
  std::vector<Piece> pieces;
  if (own && !message.replay.empty()) pieces = ReadLayout(message);
  if (!message.text.empty() && std::ranges::count(pieces, Kind::kText, &Piece::kind) == 0) {
    pieces.insert(std::ranges::find(pieces, Kind::kCall, &Piece::kind),
                  Piece{Kind::kText, Json(), message.text});
  }
  for (size_t placed = std::ranges::count(pieces, Kind::kCall, &Piece::kind);
       placed < message.calls.size(); ++placed) {
    pieces.push_back({Kind::kCall, Json(), "", message.calls[placed]});
  }
  // Providers refuse a thought that nothing follows, as in a reply that was cut off.
  while (pieces.back().kind == Kind::kThought) pieces.pop_back();
  return pieces;
}

const std::string& CallIds::OfCall(const std::string& id) {
  std::string sent = PortableName(id);
  for (size_t n = used_.size(); !used_.insert(sent).second; ++n) {
    sent = PortableName(id + "_" + std::to_string(n));
  }
  return latest_[id] = std::move(sent);
}

void Turns::Add(const char* role, Json entry) {
  if (turns_.empty() && std::string_view(role) != kUser) Add(kUser, text_(kFiller));
  if (turns_.empty() || TextMember(turns_.back(), "role") != role) {
    turns_.push_back({{"role", role}});
  }
  turns_.back()[list_].push_back(std::move(entry));
}

Json Turns::Take() {
  if (turns_.empty() || TextMember(turns_.back(), "role") != kUser) Add(kUser, text_(kFiller));
  return std::move(turns_);
}

std::string DataUrl(const Image& image) {
  return "data:" + image.media_type + ";base64," + image.data;
}

std::string BelowVersion(const Provider& provider, const char* version, const std::string& path) {
  std::string base = provider.base_url.substr(0, provider.base_url.find('?'));
  base.erase(base.find_last_not_of('/') + 1);
  const size_t slash = base.rfind('/');
  const bool has_version = slash > base.find("//") + 1 && base[slash + 1] == 'v' &&
                           std::isdigit(static_cast<unsigned char>(base[slash + 2]));
  return has_version ? path : version + path;
}

}  // namespace splox::loop

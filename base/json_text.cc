#include "base/json_text.h"

#include <algorithm>
#include <utility>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/json_codec.h"

namespace splox {
namespace {

constexpr size_t kMostValues = 1'000'000;  // A parsed value takes up to 100 bytes.

// The position of the quote that closes the string at `open`, or else the size of the text.
size_t EndOfString(std::string_view text, size_t open) {
  for (size_t at = open; (at = text.find('"', at + 1)) != std::string_view::npos;) {
    size_t backslashes = 0;
    while (text[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

// Calls `visit` with the position of each bracket, comma and colon outside strings, and the depth
// there.
template <typename Visit>
void VisitStructure(std::string_view text, Visit visit) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = EndOfString(text, at);
      continue;
    }
    const bool opens = c == '{' || c == '[', closes = c == '}' || c == ']';
    depth += opens;
    if (opens || closes || c == ',' || c == ':') visit(at, depth);
    depth -= closes;
  }
}

void CheckShape(std::string_view text, size_t most_values) {
  size_t values = 0;
  VisitStructure(text, [&](size_t at, int depth) {
    values += text[at] == ',' || text[at] == '[' || text[at] == '{';
    if (values > most_values) Fail("it holds more than a million values");
    if (std::cmp_greater(depth, json_codec::kMostDepth))
      Fail("it is nested more than 200 levels deep");
  });
  // The parser would stop at a NUL and skip a byte order mark. Either would then corrupt a larger
  // JSON text into which this one is inserted.
  if (text.find('\0') != std::string_view::npos || text.starts_with("\ufeff")) {
    Fail("it holds a NUL or starts with a byte order mark");
  }
}

}  // namespace

std::string Dump(const Json& value) { return json_codec::Write(value); }

std::string EncodeJsonString(std::string_view text) { return Dump(Json(text)); }

std::string ValidText(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; }))
    return std::string(bytes);
  return json_codec::Parse<Json>(EncodeJsonString(bytes), 0);
}

Json ParseJson(std::string_view text) {
  CheckShape(text, kMostValues);
  try {
    return json_codec::Parse<Json>(text, json_codec::kMostDepth);
  } catch (const json_codec::Error& error) {
    Fail(error.what());
  }
}

void CheckJson(std::string_view text) {
  CheckShape(text, SIZE_MAX);
  if (!Json::accept(text)) ParseJson(text);
}

std::string WithMember(std::string object, std::string_view key, std::string_view value) {
  object.resize(object.rfind('}'));
  object.append(TrimmedView(object) == "{" ? "\"" : ",\"");
  return std::move(object.append(key).append("\":").append(value).append("}"));
}

void ReplaceMember(std::string& object, std::string_view key, std::string_view value) {
  const std::string_view old = MemberText(object, key);
  if (!old.empty()) object.replace(old.data() - object.data(), old.size(), value);
}

std::string ObjectText(Members members) {
  std::string object = "{}";
  for (const auto& [key, value] : members) object = WithMember(std::move(object), key, value);
  return object;
}

std::vector<std::string_view> ElementTexts(std::string_view array) {
  std::vector<std::string_view> elements;
  size_t start = 0;
  VisitStructure(array, [&](size_t at, int depth) {
    if (depth != 1) return;
    const std::string_view piece = TrimmedView(array.substr(start, at - start));
    start = at + 1;
    if (!piece.empty()) elements.push_back(piece);
  });
  return elements;
}

std::string_view MemberText(std::string_view object, std::string_view key) {
  std::string_view found;
  size_t start = 0;
  bool wanted = false;
  VisitStructure(object, [&](size_t at, int depth) {
    if (depth != 1) return;
    const std::string_view piece = TrimmedView(object.substr(start, at - start));
    start = at + 1;
    if (wanted) found = piece;
    wanted = object[at] == ':' && !piece.empty() && piece.substr(1, piece.size() - 2) == key;
  });
  return found;
}

std::string_view MemberWord(std::string_view object, std::string_view key) {
  const std::string_view quoted = MemberText(object, key);
  if (quoted.size() < 2 || !quoted.starts_with('"')) return {};
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace splox

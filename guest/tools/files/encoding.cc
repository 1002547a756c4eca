#include "guest/tools/files/encoding.h"

#include <kj/encoding.h>

#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "base/text.h"

namespace splox::jail {
namespace {

constexpr size_t kJudgedBytes = 8000;

void Reorder(kj::ArrayPtr<char16_t> units, std::endian order) {
  if (order == std::endian::native) return;
  for (char16_t& unit : units) unit = __builtin_bswap16(unit);
}

// The length of the non-ASCII UTF-8 character that `text` starts with. Zero if it starts with none.
size_t SequenceLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(lead);
  if (lead < 0xc2 || lead > 0xf4 || length > text.size()) return 0;
  return std::ranges::none_of(text.substr(1, length - 1), StartsCharacter) ? length : 0;
}

}  // namespace

std::optional<std::endian> Utf16Order(std::string_view head) {
  if (head.starts_with("\xff\xfe")) return std::endian::little;
  if (head.starts_with("\xfe\xff")) return std::endian::big;
  return std::nullopt;
}

std::string FromUtf16(std::string_view bytes, std::endian order) {
  std::u16string units(bytes.size() / 2, 0);
  memcpy(units.data(), bytes.data(), units.size() * 2);
  Reorder({units.data(), units.size()}, order);
  const kj::String text = kj::decodeUtf16({units.data(), units.size()});
  return {text.begin(), text.size()};
}

std::string ToUtf16(std::string_view text, std::endian order) {
  kj::Array<char16_t> units = kj::encodeUtf16({text.data(), text.size()});
  Reorder(units, order);
  return {units.asChars().begin(), units.asChars().size()};
}

std::string_view WithoutCutPair(std::string_view bytes, std::endian order) {
  const char high = bytes[bytes.size() - (order == std::endian::little ? 1 : 2)];
  return (high & 0xfc) == 0xd8 ? bytes.substr(0, bytes.size() - 2) : bytes;
}

bool IsBinary(std::string_view text) {
  return text.substr(0, kJudgedBytes).find('\0') != std::string_view::npos;
}

bool HasLegacyEncoding(std::string_view text) {
  size_t fitting = 0, stray = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if ((text[at] & 0x80) == 0) continue;
    if (const size_t length = SequenceLength(text.substr(at)); length > 0) {
      fitting += length;
      at += length - 1;
    } else {
      ++stray;
    }
  }
  return stray * 10 > fitting + stray;
}

void FailAsLegacyEncoding(const std::string& path, const char* harm) {
  Fail(path +
       " is not UTF-8, but in another encoding such as Windows-1252, so it was not changed: " +
       harm +
       ". Edit it with ASCII text only, or use compute_python to read and write it with its own "
       "encoding.");
}

}  // namespace splox::jail

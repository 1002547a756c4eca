#include "jail/tools/files/encoding.h"

#include <kj/encoding.h>

#include <cstring>

namespace splox::jail {
namespace {

constexpr size_t kJudgedBytes = 8000;

void Reorder(kj::ArrayPtr<char16_t> units, std::endian order) {
  if (order == std::endian::native) return;
  for (char16_t& unit : units) unit = __builtin_bswap16(unit);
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

}  // namespace splox::jail

#include "base/text.h"

#include <algorithm>
#include <bit>

namespace splox {
namespace {

constexpr size_t kMostContinuationBytes = 3;

}  // namespace

size_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, StartsCharacter);
}

size_t CharacterStart(std::string_view text, size_t at) {
  while (at > 0 && at < text.size() && !StartsCharacter(text[at])) --at;
  return at;
}

std::string_view WithoutCutEnd(std::string_view text) {
  for (size_t back = 1; back <= std::min(text.size(), kMostContinuationBytes); ++back) {
    const char byte = text[text.size() - back];
    if (!StartsCharacter(byte)) continue;
    const size_t length = std::countl_one(static_cast<unsigned char>(byte));
    return length > back ? text.substr(0, text.size() - back) : text;
  }
  return text;
}

std::string_view WithoutCutStart(std::string_view text) {
  size_t cut = 0;
  while (cut < std::min(text.size(), kMostContinuationBytes) && !StartsCharacter(text[cut])) ++cut;
  return text.substr(cut);
}

std::string WithoutNuls(std::string_view bytes) {
  std::string text;
  for (size_t nul; (nul = bytes.find('\0')) != std::string_view::npos;) {
    text.append(bytes.substr(0, nul)).append("\ufffd");
    bytes.remove_prefix(nul + 1);
  }
  return std::move(text.append(bytes));
}

}  // namespace splox

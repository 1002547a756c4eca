// Helpers for UTF-8 text: finding where characters start, and removing what is not plain text.
#pragma once

#include <string>
#include <string_view>

namespace splox {

inline bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }
size_t CountCharacters(std::string_view text);

// The start of the character that holds the byte at `at`.
size_t CharacterStart(std::string_view text, size_t at);

// These drop the partial UTF-8 character that cutting a text may leave at its end or its start.
std::string_view WithoutCutEnd(std::string_view text);
std::string_view WithoutCutStart(std::string_view text);

inline std::string_view WithoutBom(std::string_view text) {
  return text.substr(text.starts_with("\ufeff") ? 3 : 0);
}

// Normalises text that an editor on any system saved: drops the BOM, and turns CRLF into LF.
inline std::string AsPlainText(std::string_view saved) {
  std::string text;
  for (const char byte : WithoutBom(saved)) {
    if (byte == '\n' && text.ends_with('\r')) text.pop_back();
    text += byte;
  }
  return text;
}

// Replaces each NUL with U+FFFD.
std::string WithoutNuls(std::string_view bytes);

}  // namespace splox

// UTF-8: where its characters start, and what keeps bytes from being plain text.
#pragma once

#include <string>
#include <string_view>

namespace splox {

inline bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }
size_t CountCharacters(std::string_view text);

// The start of the character that holds the byte at `at`.
size_t CharacterStart(std::string_view text, size_t at);

// Without the part of a UTF-8 character that a cut has left at that end.
std::string_view WithoutCutEnd(std::string_view text);
std::string_view WithoutCutStart(std::string_view text);

inline std::string_view WithoutBom(std::string_view text) {
  return text.substr(text.starts_with("\ufeff") ? 3 : 0);
}

// As an editor on any system saved it: without a BOM, and with LF for each CRLF.
inline std::string AsPlainText(std::string_view saved) {
  std::string text;
  for (const char byte : WithoutBom(saved)) {
    if (byte == '\n' && text.ends_with('\r')) text.pop_back();
    text += byte;
  }
  return text;
}

// With U+FFFD for each NUL.
std::string WithoutNuls(std::string_view bytes);

}  // namespace splox

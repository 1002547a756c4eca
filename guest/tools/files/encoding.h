// What a file's bytes say about its encoding.
#pragma once

#include <bit>
#include <optional>
#include <string>
#include <string_view>

namespace splox::jail {

inline constexpr std::string_view kByteOrderMark = "\ufeff";

// The byte order, if the file starts with the mark of UTF-16.
std::optional<std::endian> Utf16Order(std::string_view head);

// Each undoes the other, also for half a surrogate pair. An odd last byte is dropped.
std::string FromUtf16(std::string_view bytes, std::endian order);
std::string ToUtf16(std::string_view text, std::endian order);

// Without the first half of a surrogate pair at its end.
std::string_view WithoutCutPair(std::string_view bytes, std::endian order);

// As git and ripgrep judge it: by a NUL near the start.
bool IsBinary(std::string_view text);

// Whether it is in an encoding such as Windows-1252 or Shift JIS: of its bytes beyond ASCII, more
// than one in ten is not part of a UTF-8 character. UTF-8 with a few damaged bytes is still UTF-8.
bool HasLegacyEncoding(std::string_view text);

// Refuses a change to such a file. `harm` says what the change would do.
[[noreturn]] void FailAsLegacyEncoding(const std::string& path, const char* harm);

}  // namespace splox::jail

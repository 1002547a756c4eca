// Detects a file's encoding, and converts between UTF-16 and UTF-8.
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

// Drops the first half of a surrogate pair from the end of `bytes`.
std::string_view WithoutCutPair(std::string_view bytes, std::endian order);

// Decides as git and ripgrep do: a file with a NUL near its start is binary.
bool IsBinary(std::string_view text);

// Whether the text is in an encoding such as Windows-1252 or Shift JIS. That is assumed if more
// than one in ten of its non-ASCII bytes is not part of a UTF-8 character, so UTF-8 with a few
// damaged bytes still counts as UTF-8.
bool HasLegacyEncoding(std::string_view text);

// Refuses a change to such a file. `harm` says what the change would do.
[[noreturn]] void FailAsLegacyEncoding(const std::string& path, const char* harm);

}  // namespace splox::jail

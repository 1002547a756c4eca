// The escape sequences that `chat` exchanges with a terminal while a person types.
#pragma once

#include <string_view>

namespace splox::cli {

// Bracketed paste. After kMarkPastes and until kUnmarkPastes, a terminal sends kPasteStart before
// pasted text and kPasteEnd after it.
inline constexpr std::string_view kMarkPastes = "\x1b[?2004h";
inline constexpr std::string_view kUnmarkPastes = "\x1b[?2004l";
inline constexpr std::string_view kPasteStart = "\x1b[200~";
inline constexpr std::string_view kPasteEnd = "\x1b[201~";

inline constexpr std::string_view kEraseRow = "\r\x1b[K";
inline constexpr std::string_view kEraseBelow = "\x1b[J";

}  // namespace splox::cli

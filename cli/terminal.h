// Escapes and formats text for a person's terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace splox::cli {

// Writes each character that could drive a terminal or reorder its text as \uXXXX, so JSON stays
// JSON. Newlines and tabs stay, and CRLF becomes a newline.
std::string Escape(std::string_view text);

// Escaped and on one line, cut with "…" to at most `width` characters.
std::string OneLine(std::string_view text, size_t width = SIZE_MAX);

// Splits the text into lines, without their line ends.
std::vector<std::string_view> Lines(std::string_view text);

// Every line starts with `prefix` and ends with a newline.
std::string Indent(std::string_view text, std::string_view prefix);

// Left-aligned columns of escaped cells.
std::string Table(const std::vector<std::vector<std::string>>& rows);

// Quotes the text as one word of a shell command.
std::string ShellWord(std::string_view text);

// Such as "0.42 ms", "12 ms", "3.4 s" or "5 min".
std::string FormatDuration(double milliseconds);

// Such as "5 min ago", from milliseconds since 1970.
std::string Ago(int64_t time_ms);

// Such as "1 run" or "2 runs".
std::string Counted(uint64_t count, std::string_view noun);

// Standard output is a terminal, and the user has not turned colour off.
bool WantsColour();

}  // namespace splox::cli

#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/clock.h"
#include "base/text.h"

namespace splox::cli {
namespace {

// Code points whose UTF-8 is `lead` and one more byte, from `low` to `high`.
struct ControlRange {
  std::string_view lead;
  unsigned char low;
  unsigned char high;
  unsigned first_code_point;
};

constexpr ControlRange kControls[] = {
    {"", 0x00, 0x08, 0x00},           {"", 0x0b, 0x1f, 0x0b}, {"", 0x7f, 0x7f, 0x7f},
    {"\xc2", 0x80, 0x9f, 0x80},        // C1, which has a CSI and an OSC of its own.
    {"\xe2\x80", 0xaa, 0xae, 0x202a},  // Bidirectional embeddings and overrides.
    {"\xe2\x81", 0xa6, 0xa9, 0x2066},  // Bidirectional isolates.
};

struct TimeUnit {
  const char* name;
  double milliseconds;
  double used_below;
};

constexpr TimeUnit kTimeUnits[] = {
    {"ms", 1, 999.5}, {"s", 1e3, 120}, {"min", 6e4, 120}, {"h", 3.6e6, 48}, {"d", 8.64e7, 0}};

// Appends the first byte of `text`, or the control character that starts there. Returns its size.
size_t AppendEscaped(std::string_view text, std::string& out) {
  for (const ControlRange& range : kControls) {
    if (text.size() <= range.lead.size() || !text.starts_with(range.lead)) continue;
    const unsigned char last = text[range.lead.size()];
    if (last < range.low || last > range.high) continue;
    char escaped[16];
    snprintf(escaped, sizeof escaped, "\\u%04x", range.first_code_point + last - range.low);
    out += escaped;
    return range.lead.size() + 1;
  }
  out += text[0];
  return 1;
}

}  // namespace

std::string Escape(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 1 : AppendEscaped(text, out));
  return out;
}

std::string OneLine(std::string_view text, size_t width) {
  std::string line;
  for (const char c : Escape(text)) {
    line += c == '\n' ? std::string_view("\\n") : std::string_view(c == '\t' ? " " : &c, 1);
  }
  if (CountCharacters(line) <= width) return line;
  size_t end = 0;
  for (size_t kept = 0; !StartsCharacter(line[end]) || ++kept < width;) ++end;
  return line.substr(0, end) + "…";
}

std::vector<std::string_view> Lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  return lines;
}

std::string Indent(std::string_view text, std::string_view prefix) {
  std::string out;
  for (const std::string_view line : Lines(text)) out.append(prefix).append(line) += '\n';
  return out;
}

std::string Table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell may run on under the columns that only other rows have.
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      widths[i] = std::max(widths[i], CountCharacters(OneLine(row[i])));
    }
  }
  std::string out;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = OneLine(row[i]);
      line += cell;
      if (i + 1 < row.size()) line.append(widths[i] - CountCharacters(cell) + 2, ' ');
    }
    out += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return out;
}

std::string ShellWord(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-:").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string word = "'";
  for (const char& c : text) word += c == '\'' ? "'\\''" : std::string_view(&c, 1);
  return word + "'";
}

std::string FormatDuration(double milliseconds) {
  const TimeUnit* unit = std::find_if(kTimeUnits, std::end(kTimeUnits) - 1, [&](const auto& each) {
    return milliseconds / each.milliseconds < each.used_below;
  });
  const double number = milliseconds / unit->milliseconds;
  char text[48];
  snprintf(text, sizeof text, number < 10 ? "%.2g %s" : "%.0f %s", number, unit->name);
  return text;
}

std::string Ago(int64_t time_ms) {
  const int64_t seconds = (NowMilliseconds() - time_ms) / 1000;
  return seconds < 1 ? "just now" : FormatDuration(seconds * 1000) + " ago";
}

std::string Counted(uint64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

bool WantsColour() {
  const char* no_colour = getenv("NO_COLOR");
  const char* term = getenv("TERM");
  return isatty(STDOUT_FILENO) == 1 && (no_colour == nullptr || *no_colour == '\0') &&
         (term == nullptr || std::string_view(term) != "dumb");
}

}  // namespace splox::cli

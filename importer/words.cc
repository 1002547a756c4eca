#include "importer/words.h"

#include <algorithm>
#include <charconv>

#include "base/wording.h"
#include "cli/terminal.h"

namespace splox::importer {

bool Has(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

void AddOnce(Words& words, const std::string& word) {
  if (!Has(words, word)) words.push_back(word);
}

Words Split(std::string_view text, std::string_view separators) {
  Words pieces;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
  }
  return pieces;
}

std::string Join(const Words& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) (text += &word == words.data() ? "" : separator) += word;
  return text;
}

std::string Trim(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) return "";
  return std::string(text.substr(start, text.find_last_not_of(" \t\r\n") + 1 - start));
}

std::string Lower(std::string text) {
  for (char& c : text) c = static_cast<char>(tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string Decimal(double number) {
  char digits[400];
  return {digits, std::to_chars(digits, std::end(digits), number, std::chars_format::fixed).ptr};
}

std::string Literal(std::string_view text) {
  std::string quoted;
  for (const char c : text) {
    if (const size_t which = std::string_view("\\\"\n\r\t").find(c); which != std::string::npos) {
      (quoted += '\\') += "\\\"nrt"[which];
    } else {
      quoted += c;
    }
  }
  return '"' + cli::Escape(quoted) + '"';
}

std::string Slug(std::string_view text, const std::string& fallback) {
  constexpr size_t kLongestSlug = 50;
  std::string slug;
  for (const unsigned char c : text) {
    if (isalnum(c) || (!slug.empty() && (c == '_' || c == '.'))) {
      slug += static_cast<char>(c);
    } else if (!slug.empty() && slug.back() != '-') {
      slug += '-';
    }
  }
  slug.resize(std::min(slug.size(), kLongestSlug));
  if (slug.ends_with('-')) slug.pop_back();
  return slug.empty() ? fallback : slug;
}

std::string Unique(const std::string& name, char separator,
                   const std::function<bool(const std::string&)>& taken) {
  std::string candidate = name;
  for (int number = 2; taken(candidate); ++number) {
    candidate = name + separator + std::to_string(number);
  }
  return candidate;
}

}  // namespace splox::importer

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

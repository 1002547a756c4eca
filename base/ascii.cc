#include "base/ascii.h"

#include <algorithm>

namespace splox {
namespace {

// Turns the 26 letters that start at `from` into those that start at `to`.
std::string WithAlphabet(std::string_view text, char from, char to) {
  std::string changed(text);
  for (char& c : changed) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return changed;
}

}  // namespace

std::string_view TrimmedView(std::string_view text) {
  constexpr char kSpace[] = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string Lowercase(std::string_view text) { return WithAlphabet(text, 'A', 'a'); }
std::string Uppercase(std::string_view text) { return WithAlphabet(text, 'a', 'A'); }

}  // namespace splox

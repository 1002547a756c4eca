#include "importer/syntax/text_file.h"

#include <kj/encoding.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "base/ascii.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "importer/syntax/value.h"
#include "importer/words.h"

namespace splox::importer {

bool IsUtf8(std::string_view text) {
  return !kj::encodeUtf16(kj::arrayPtr(text.data(), text.size())).hadErrors;
}

std::string ReadBytes(const fs::path& file, size_t most_mebibytes) {
  const Place place{.file = file};
  std::error_code error;
  const uintmax_t size = fs::file_size(file, error);
  if (error) throw BadInput(place, "it cannot be read as a file: " + error.message() + ".");
  if (size > most_mebibytes << 20) {
    throw BadInput(place, "it is larger than " + std::to_string(most_mebibytes) + " MiB.");
  }
  std::string bytes(size, '\0');
  if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw BadInput(place, std::string("it cannot be read: ") + strerror(errno) + ".");
  }
  return bytes;
}

std::string ReadText(const fs::path& file) {
  const std::string bytes = ReadBytes(file, 4);
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    throw BadInput({file, 1, ""}, "it is UTF-16. Save it as UTF-8.");
  }
  std::string text = AsPlainText(bytes);
  std::ranges::replace(text, '\r', '\n');
  int number = 0;
  for (const std::string_view line : cli::Lines(text)) {
    ++number;
    if (line.find('\0') != std::string_view::npos) {
      throw BadInput({file, number, ""}, "it has a NUL byte, as UTF-16 does. Save it as UTF-8.");
    }
    if (!IsUtf8(line)) throw BadInput({file, number, ""}, "this is not UTF-8. Save it as UTF-8.");
  }
  return text;
}

std::vector<fs::path> Entries(const fs::path& directory) {
  std::error_code error;
  if (!fs::is_directory(directory, error)) return {};
  const fs::directory_iterator listing(directory, error);
  if (error) throw BadInput({.file = directory}, "it cannot be read: " + error.message() + ".");
  std::vector<fs::path> entries(begin(listing), end(listing));
  std::ranges::sort(entries);
  return entries;
}

Markdown SplitFrontMatter(const std::string& text) {
  const std::vector<std::string_view> lines = cli::Lines(text);
  const auto is_fence = [](std::string_view line) {
    return line.starts_with("---") && Trimmed(line) == "---";
  };
  if (lines.empty() || !is_fence(lines[0])) return {.body = text};
  const auto fence = std::find_if(lines.begin() + 1, lines.end(), is_fence);
  if (fence == lines.end()) return {.body = text};
  return {.front_matter = std::string(lines[0].data() + lines[0].size(), fence->data()),
          .body = text.substr(fence->data() + fence->size() - text.data())};
}

}  // namespace splox::importer

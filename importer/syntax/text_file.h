// Reads the imported project's files and folders. The functions throw BadInput for anything that
// cannot be read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace splox::importer {

namespace fs = std::filesystem;

bool IsUtf8(std::string_view text);

std::string ReadBytes(const fs::path& file, size_t most_mebibytes);

// The file must be UTF-8 of at most 4 MiB. The text is returned without a byte order mark, and with
// "\n" as its line end.
std::string ReadText(const fs::path& file);

// In alphabetical order. None if it is no directory.
std::vector<fs::path> Entries(const fs::path& directory);

struct Markdown {
  // Starts with an empty line, so that its line numbers are those of the file.
  std::optional<std::string> front_matter;
  std::string body;
};

Markdown SplitFrontMatter(const std::string& text);

}  // namespace splox::importer

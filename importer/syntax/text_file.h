// The source's files and folders. Whatever cannot be read is BadInput.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace splox::importer {

namespace fs = std::filesystem;

bool IsUtf8(std::string_view text);

std::string ReadBytes(const fs::path& file, size_t most_mebibytes);

// UTF-8 of at most 4 MiB. It comes without a BOM, and with "\n" as its line end.
std::string ReadText(const fs::path& file);

// In alphabetical order. None if it is no directory.
std::vector<fs::path> Entries(const fs::path& directory);

struct Markdown {
  std::optional<std::string> front_matter;  // With an empty first line, so that lines keep numbers.
  std::string body;
};

Markdown SplitFrontMatter(const std::string& text);

}  // namespace splox::importer

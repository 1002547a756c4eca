// Reads the files of a build's context that one COPY or ADD asks for.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>

#include "base/errors.h"
#include "cli/dockerfile/ignore.h"

namespace splox::cli::dockerfile {

// The files of one instruction. In their archive, source number N is the only entry of /N.
class Files {
 public:
  using Write = std::function<void(std::string_view)>;

  Files(std::filesystem::path context, const Ignore& ignore);

  // Adds each match as a source. Throws if a pattern without a wildcard has none.
  void AddMatches(const std::string& pattern);
  void AddText(const std::string& name, std::string text);

  size_t sources() const { return sources_; }

  // Returns a digest of the names, modes and contents. With `write`, it also writes the archive.
  std::string Read(const Write& write = nullptr) const;

 private:
  struct Entry {
    std::string name;            // In the archive.
    std::filesystem::path file;  // Empty for a heredoc.
    struct stat status;
    std::string text;  // Of a heredoc, or the target of a link.
  };

  // Returns whether it has added anything.
  bool AddTree(const std::string& name, const std::string& path);

  const std::filesystem::path context_;
  const Fd root_;
  const Ignore& ignore_;
  std::vector<Entry> entries_;
  size_t sources_ = 0;
};

}  // namespace splox::cli::dockerfile

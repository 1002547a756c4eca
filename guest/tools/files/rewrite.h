// Replaces a file's content, so that the file has either the old content or the new, however the
// worker ends. A failure that has changed nothing is thrown as a std::system_error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/unnamed_file.h"
#include "guest/tools/files/regular_file.h"

namespace splox::jail {

// The first `unchanged` bytes of `content` are in the file already. The file keeps its mode, owner,
// attributes and links.
void Rewrite(const RegularFile& file, std::string_view content, size_t unchanged = 0);

// The new content for a file that need not exist yet. Nothing is visible until it is committed.
class FileDraft {
 public:
  explicit FileDraft(std::string path);

  void Append(std::string_view bytes);

  // Creates the file, or replaces its content as Rewrite does.
  void Commit();

 private:
  friend void Rewrite(const RegularFile&, std::string_view, size_t);

  void StartIn(const std::filesystem::path& directory, mode_t mode);
  bool TryRenameOver(const RegularFile& file);
  void TellWatchers() const;

  std::string path_;
  std::string name_;  // The file's name in `directory_`, after following links.
  Fd directory_;
  std::optional<UnnamedFile> draft_;
  bool is_beside_file_ = true;
};

}  // namespace splox::jail

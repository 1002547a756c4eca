#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "jail/tools/files/encoding.h"
#include "jail/tools/files/files.h"
#include "jail/tools/files/regular_file.h"
#include "jail/tools/files/replacement.h"

namespace splox::jail {
namespace {

namespace fs = std::filesystem;

// Adds those that were missing to `made`, innermost first.
void MakeParents(const fs::path& path, std::vector<fs::path>& made) {
  fs::path parent;
  for (const fs::path& name : path.parent_path()) {
    parent /= name;
    if (mkdir(parent.c_str(), 0777) == 0) {
      made.insert(made.begin(), parent);
    } else if (errno != EEXIST) {
      FailWithErrno("make the directory", parent.native());
    }
  }
}

// compute_read_file shows U+FFFD for each byte that is not UTF-8, and a model may write that back.
void RefuseToLoseCharacters(const RegularFile& file, std::string_view content) {
  if (content.find("\ufffd") == std::string_view::npos) return;
  const std::string bytes = file.Read(0, std::min(file.size(), kMostEditedBytes));
  if (Utf16Order(bytes) || IsBinary(bytes) || !HasLegacyEncoding(bytes)) return;
  FailAsLegacyEncoding(file.path(),
                       "each \ufffd in content would have replaced one of its letters");
}

}  // namespace

Result ComputeWriteFile(Call& call) {
  const std::string path = call.Path("path");
  const auto& content = call["content"].get_ref<const std::string&>();
  if (path.ends_with('/')) throw InvalidArguments{"\"path\" ends with /, so it names no file."};

  std::error_code ignored;
  const bool created = !fs::exists(path, ignored);
  std::vector<fs::path> made;
  try {
    if (created) MakeParents(path, made);
    RegularFile file(path, O_RDWR | O_CREAT);
    RefuseToLoseCharacters(file, content);
    file.ReplaceFrom(0, content);
  } catch (...) {
    // Through a link that dangled, what is new is the target. If that is not empty, it is the work
    // of another call.
    if (created && fs::file_size(path, ignored) == 0) unlink(fs::canonical(path, ignored).c_str());
    for (const fs::path& directory : made) rmdir(directory.c_str());
    throw;
  }
  return {{"bytes", content.size()}, {"created", created}};
}

}  // namespace splox::jail

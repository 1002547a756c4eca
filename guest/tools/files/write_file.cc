#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "guest/tools/files/encoding.h"
#include "guest/tools/files/files.h"
#include "guest/tools/files/replacement.h"
#include "guest/tools/files/rewrite.h"
#include "guest/tools/paths/find_path.h"

namespace splox::jail {
namespace {

namespace fs = std::filesystem;

// Adds the directories that it had to make to `made`, innermost first.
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

void CreateWithParents(const std::string& path, std::string_view content) {
  std::vector<fs::path> made;
  try {
    MakeParents(path, made);
    FileDraft draft(path);
    draft.Append(content);
    draft.Commit();
  } catch (...) {
    for (const fs::path& directory : made) rmdir(directory.c_str());
    throw;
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
  const std::string path = FindPath(call, PathUse::kWrite);
  const auto& content = call["content"].get_ref<const std::string&>();
  if (path.ends_with('/')) throw InvalidArguments{"\"path\" ends with /, so it names no file."};

  struct stat status;
  const bool created = stat(path.c_str(), &status) < 0 && errno == ENOENT;
  try {
    if (created) {
      CreateWithParents(path, content);
    } else {
      const RegularFile file(path, O_RDWR);
      RefuseToLoseCharacters(file, content);
      Rewrite(file, content);
    }
  } catch (const std::system_error& refusal) {
    FailAsUnchanged(path, refusal);
  }
  return {{"bytes", content.size()}, {"created", created}};
}

}  // namespace splox::jail

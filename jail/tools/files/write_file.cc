#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "jail/tools/files/files.h"
#include "jail/tools/files/regular_file.h"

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
    RegularFile(path, O_RDWR | O_CREAT).ReplaceFrom(0, content);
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

#include "importer/destination.h"

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "base/errors.h"

namespace splox::importer {
namespace {

// A hidden folder in which the harness is written before it is moved into place.
class Draft {
 public:
  explicit Draft(const fs::path& parent) : folder_(parent / ".splox-import-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) FailWithErrno("write in", parent.native());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  fs::path folder() const { return folder_; }

 private:
  std::string folder_;
};

void WriteFiles(const Files& files, const fs::path& root) {
  for (const auto& [name, file] : files) {
    const fs::path path = root / name;
    fs::create_directories(path.parent_path());
    std::ofstream stream(path, std::ios::binary);
    stream << file.content;
    stream.close();
    if (!stream) FailWithErrno("write", name);
    if (file.executable) fs::permissions(path, fs::status(path.parent_path()).permissions());
  }
}

// The directory itself stays, since it may be a mount point or a shell's working directory.
void FillEmptyDirectory(const Files& files, const fs::path& directory) {
  const Draft draft(directory);
  WriteFiles(files, draft.folder());
  std::vector<fs::path> moved;
  try {
    for (const fs::path& entry : Entries(draft.folder())) {
      fs::rename(entry, directory / entry.filename());
      moved.push_back(directory / entry.filename());
    }
  } catch (...) {
    for (const fs::path& entry : moved) fs::remove_all(entry);
    throw;
  }
}

// The first directory that is missing appears in one step, with all below it.
void CreateDirectory(const Files& files, const fs::path& directory) {
  fs::path top = directory;
  while (!fs::exists(top.parent_path())) top = top.parent_path();
  const Draft draft(top.parent_path());
  WriteFiles(files, draft.folder() / directory.lexically_relative(top.parent_path()));
  fs::rename(draft.folder() / top.filename(), top);
}

}  // namespace

void WriteHarness(const Files& files, const fs::path& directory) {
  // The program is about to end anyway, and an interruption would leave the draft behind.
  for (const int interruption : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) signal(interruption, SIG_IGN);
  try {
    const fs::path real = fs::weakly_canonical(fs::absolute(directory));
    if (!fs::exists(real)) {
      CreateDirectory(files, real.has_filename() ? real : real.parent_path());
    } else if (fs::is_directory(real) && fs::is_empty(real)) {
      FillEmptyDirectory(files, real);
    } else {
      throw std::runtime_error(directory.string() +
                               " is not an empty directory. Name a new one: nothing is replaced.");
    }
  } catch (const fs::filesystem_error& error) {
    throw std::system_error(error.code(), "cannot create " + directory.string());
  }
}

}  // namespace splox::importer

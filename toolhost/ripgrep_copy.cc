#include "toolhost/ripgrep_copy.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

#include "base/descriptors.h"
#include "base/host_process.h"
#include "jail/protocol/ripgrep.h"

namespace splox::toolhost {
namespace {

namespace fs = std::filesystem;

// A script that wraps the program would not run in a sandbox.
bool IsCompiledProgram(const fs::path& path) {
  std::string magic(4, 0);
  std::ifstream(path).read(magic.data(), magic.size());
  return magic == "\177ELF" && access(path.c_str(), X_OK) == 0;
}

fs::path FindRipgrep() {
  const char* path = getenv("PATH");
  std::istringstream directories(path == nullptr ? "/usr/local/bin:/usr/bin" : path);
  for (std::string directory; std::getline(directories, directory, ':');) {
    fs::path program = fs::path(directory) / jail::kRipgrepProgram;
    if (program.is_absolute() && IsCompiledProgram(program)) return program;
  }
  return {};
}

// Returns what ldd would print. A static program prints its version instead.
std::string TraceLibraries(const fs::path& program) {
  const Fd executable = Open(program, O_RDONLY), null = Open("/dev/null", O_RDWR);
  Pipe output = MakePipe();
  const pid_t pid = StartHostProgram({.executable = executable,
                                      .argv = {program, "--version"},
                                      .env = {"LD_TRACE_LOADED_OBJECTS=1"},
                                      .fds = {null, output.write, null}});
  output.write = nullptr;
  std::string listing = ReadAll(output.read).value_or("");
  waitpid(pid, nullptr, 0);
  return listing;
}

// Returns the files to copy, keyed by the name that each copy gets.
std::map<std::string, fs::path> NeededFiles() {
  const fs::path program = FindRipgrep();
  if (program.empty()) return {};
  std::map<std::string, fs::path> files{{jail::kRipgrepProgram, program}};
  std::istringstream listing(TraceLibraries(program));
  // A library is "\tNAME => PATH (0xADDRESS)", and the loader "\tPATH (0xADDRESS)".
  for (std::string line; std::getline(listing, line);) {
    const size_t path = line.find('/'), address = line.rfind(" (0x");
    if (address == std::string::npos || path > address) continue;
    const size_t arrow = line.find(" => ");
    files[arrow < path ? line.substr(1, arrow - 1) : jail::kRipgrepLoader] =
        line.substr(path, address - path);
  }
  return files;
}

}  // namespace

void CopyIfChanged(const fs::path& from, const fs::path& to) {
  const fs::file_time_type time = fs::last_write_time(from);
  if (fs::exists(to) && fs::last_write_time(to) == time &&
      fs::file_size(to) == fs::file_size(from)) {
    return;
  }
  const fs::path draft = to.parent_path() / ".draft";  // A sandbox may be running the old one.
  fs::copy_file(from, draft, fs::copy_options::overwrite_existing);
  fs::permissions(draft, fs::perms(0755));
  fs::last_write_time(draft, time);
  fs::rename(draft, to);
}

void CopyRipgrep(const fs::path& directory) {
  const auto files = NeededFiles();
  for (const fs::path& path : fs::directory_iterator(directory)) {
    if (!files.contains(path.filename())) fs::remove(path);
  }
  for (const auto& [name, source] : files) CopyIfChanged(source, directory / name);
}

}  // namespace splox::toolhost

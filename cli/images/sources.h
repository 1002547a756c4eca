// Where the archive for a new image comes from.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/command.h"

namespace splox::cli {

struct ImageSource {
  std::string note;
  std::filesystem::path file;  // "-" is standard input.

  // The alternative to `file`: a program that writes the archive to standard output.
  std::vector<std::string> argv;
  std::string program;  // The program's name, for error messages.
  bool has_own_progress = false;
  // The program's last argument is a directory that we delete afterwards.
  bool needs_scratch = false;
};

ImageSource SourceToImport(const Arguments& arguments);
ImageSource SourceToPull(const Arguments& arguments);
ImageSource SourceToBuild(const Arguments& arguments);

// Opens a file, or standard input for "-". The descriptor is never closed.
int OpenArchive(const std::filesystem::path& path);

}  // namespace splox::cli

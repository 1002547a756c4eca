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

  // Or else a program that writes the archive on standard output.
  std::vector<std::string> argv;
  std::string program;  // Its name, for a failure.
  bool has_own_progress = false;
  bool needs_scratch = false;  // Its last argument is a directory that we delete afterwards.
};

ImageSource SourceToImport(const Arguments& arguments);
ImageSource SourceToPull(const Arguments& arguments);
ImageSource SourceToBuild(const Arguments& arguments);

// A file, or for "-" standard input. It is never closed.
int OpenArchive(const std::filesystem::path& path);

}  // namespace splox::cli

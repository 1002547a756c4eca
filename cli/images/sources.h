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

  // For a pull: the command that describes the image in its registry, without the last arguments.
  std::vector<std::string> inspect;
  std::string reference;
};

inline constexpr Option kDockerfileOptions[] = {
    {"-f,--file", "FILE", "The Dockerfile (default: SOURCE/Dockerfile)"},
    {"--build-arg", "K=V", "Give an ARG a value; may be repeated", Option::kRepeated},
    {"--target", "STAGE", "Build this stage (default: the last)"},
    {"--no-cache", "", "Run every step again"},
    {"--no-pull", "", "Fail if the node lacks an image, and do not pull it"},
    {"--insecure", "", "Pull over plain HTTP, and accept any certificate"},
    {"--net", "KIND", "The network of each RUN: none (the default), allow or routed"},
    {"--allow", "HOST[:PORT]", "Let each RUN reach this; may be repeated", Option::kRepeated},
    {"--memory", "SIZE", "Limit the memory of each RUN"},
    {"--cpus", "N", "Limit its processor time"},
    {"--pids", "N", "Limit its processes and threads"},
    {"--disk", "SIZE", "Limit what it can write"},
    {"--nested", "", "Let it make user namespaces"}};

// Whether the arguments of `image build` name a Dockerfile, and not a recipe.
bool BuildsDockerfile(const Arguments& arguments);

ImageSource SourceToImport(const Arguments& arguments);
ImageSource SourceToPull(const Arguments& arguments);
ImageSource SourceToBuild(const Arguments& arguments);

// Opens a file, or standard input for "-". The descriptor is never closed.
int OpenArchive(const std::filesystem::path& path);

}  // namespace splox::cli

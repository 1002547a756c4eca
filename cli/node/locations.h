// Finds the node's state directory and config, and the programs that the CLI runs.
#pragma once

#include <filesystem>
#include <functional>

#include "cli/command.h"

namespace splox::cli {

struct NodeLocation {
  std::filesystem::path state_dir;
  std::filesystem::path config;  // Empty if the user named none.
};

// From the global options, the environment and the defaults. The paths are absolute.
NodeLocation LocateNode(const Arguments& arguments);

// While splox-node.service is starting or restarting in `state_dir`, waits until `ready` returns
// true. Returns false if the service is doing neither.
bool AwaitService(const std::filesystem::path& state_dir, const std::function<bool()>& ready);

std::filesystem::path OwnExecutable();

// PATH, and after it the system's directories, which an ordinary user's PATH may lack.
std::string SearchPath();

// Throws if SearchPath() does not have it.
std::filesystem::path FindProgram(const std::string& name);

// Keeps "..", because only the file system knows where it leads after a link.
std::filesystem::path Absolute(const std::filesystem::path& path);

}  // namespace splox::cli

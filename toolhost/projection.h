#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "jail/launch.pb.h"
#include "toolhost/tool.h"

namespace splox::toolhost {

// The node's tool packages, and the directory through which every sandbox sees them.
class Projection {
 public:
  struct Options {
    std::set<std::string> packages_off;
    std::vector<std::string> models;
  };

  // Brings `directory` up to date with `share`, in place: running sandboxes have it mounted.
  Projection(const std::filesystem::path& share, const std::filesystem::path& directory,
             const Options& options);

  // Adds the mounts for /run/splox and ~/tools, whose catalog names the sandbox's secrets.
  void Describe(const std::set<std::string>& secrets, jail::LaunchSpec& spec) const;

  // What sandboxes see at /run/splox.
  const std::filesystem::path& directory() const { return mounted_; }

  // Where imported tools expect the supervisor to listen.
  std::filesystem::path socket_path() const { return mounted_ / "tools.sock"; }

  const std::vector<Tool>& tools() const { return tools_; }
  const Tool* Find(std::string_view name) const;

 private:
  std::filesystem::path mounted_;
  std::string catalog_;
  std::vector<Tool> tools_;
};

// In one step, and so that every sandbox may read it.
void ReplacePublicFile(const std::filesystem::path& path, const std::string& bytes);

// From an entry of packages.json, or of a tool host's description of a file.
Tool ParseTool(std::string_view text);

}  // namespace splox::toolhost

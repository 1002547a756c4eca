#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "jail/launch.pb.h"
#include "toolhost/tool.h"

namespace splox::toolhost {

// The node's tool packages, and the directory through which every sandbox sees them.
class Projection {
 public:
  // Brings `directory` up to date with `share`, in place: running sandboxes have it mounted.
  Projection(const std::filesystem::path& share, const std::filesystem::path& directory);

  // Adds the mounts for /run/splox and ~/tools.
  void Describe(jail::LaunchSpec& spec) const;

  // Where imported tools expect the supervisor to listen.
  std::filesystem::path socket_path() const { return mounted_ / "tools.sock"; }

  const std::vector<Tool>& tools() const { return tools_; }
  const Tool* Find(std::string_view name) const;

 private:
  std::filesystem::path mounted_;
  std::vector<Tool> tools_;
};

// From an entry of packages.json, or of a tool host's description of a file.
Tool ParseTool(std::string_view text);

}  // namespace splox::toolhost

#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "jail/protocol/launch.pb.h"
#include "toolhost/tool.h"

namespace splox::toolhost {

// The node's tool packages, and the directory through which every sandbox sees them.
class Projection {
 public:
  // Why a package's tool is absent, or with an empty name the whole package. Empty if it is there.
  using WhyAbsent = std::function<std::string(const std::string& package, const std::string& tool)>;

  // Knows the packages of `share`. `directory` is changed in place: running sandboxes have it.
  // Every sandbox can read the catalog there, which lists `models`.
  Projection(const std::filesystem::path& share, const std::filesystem::path& directory,
             std::vector<std::string> models);

  // From a tool host's description of it. Fails if another has one of its tools.
  void Add(const std::string& key, std::string_view described);

  // Shows the code of a package that runs in sandboxes.
  void ShowCode(const std::string& key, const std::filesystem::path& folder);
  static std::string PlaceOfCode(const std::string& key) { return "/run/splox/packages/" + key; }

  // Brings ~/tools up to date. It leaves alone what it shows of `keys` that are yet to be added.
  void Publish(const std::set<std::string>& keys, const WhyAbsent& why_absent);

  std::string Catalog(const WhyAbsent& why_absent, const std::set<std::string>& secrets,
                      const std::vector<std::string>& models) const;

  // Adds the mounts for /run/splox and ~/tools.
  void Describe(const std::string& catalog, jail::LaunchSpec& spec) const;

  // What sandboxes see at /run/splox.
  const std::filesystem::path& directory() const { return mounted_; }

  // Where imported tools expect the supervisor to listen.
  std::filesystem::path socket_path() const { return mounted_ / "tools.sock"; }

  // Also the absent ones.
  const std::vector<Tool>& tools() const { return tools_; }
  const Tool* Find(std::string_view name) const;

 private:
  struct Package {
    std::string title;
    std::map<std::string, std::string> files;  // Empty for one of `share`.
  };

  void PublishPackage(const std::string& key, const WhyAbsent& why_absent) const;

  std::filesystem::path share_;
  std::filesystem::path mounted_;
  std::vector<std::string> models_;
  std::string catalog_;  // As published.
  std::map<std::string, Package> packages_;
  std::vector<Tool> tools_;
};

// In one step, and so that every sandbox may read it.
void ReplacePublicFile(const std::filesystem::path& path, const std::string& bytes);

// From an entry of packages.json, or of a tool host's description of a file.
Tool ParseTool(std::string_view text);

}  // namespace splox::toolhost

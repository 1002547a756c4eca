// The *projection* is the directory that every sandbox sees as ~/tools. It holds a Python stub for
// each tool of the node's packages, so that code can import and call the tool.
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
  // Returns why a tool is unavailable, or empty text if it is available. An empty `tool` asks about
  // the whole package.
  using WhyAbsent = std::function<std::string(const std::string& package, const std::string& tool)>;

  // Starts with the built-in packages in `share`. `directory` is changed in place, because running
  // sandboxes have it mounted.
  Projection(const std::filesystem::path& share, const std::filesystem::path& directory);

  // Adds or replaces a package from a tool host's description. Fails if another package has a tool
  // of the same name.
  void Add(const std::string& key, std::string_view described);
  void Remove(const std::string& key);
  std::vector<std::string> keys() const;

  // Makes a package's code readable in sandboxes, for a package that runs there.
  void ShowCode(const std::string& key, const std::filesystem::path& folder);
  static std::string PlaceOfCode(const std::string& key) { return "/run/splox/packages/" + key; }

  // Brings ~/tools up to date. The stubs of a package in `keys` that has not been added yet stay as
  // they are. Every sandbox can read the shared catalog there, which lists `models`.
  void Publish(const std::set<std::string>& keys, const WhyAbsent& why_absent,
               const std::vector<std::string>& models);
  const std::string& shared_catalog() const { return catalog_; }

  std::string Catalog(const WhyAbsent& why_absent, const std::set<std::string>& secrets,
                      const std::vector<std::string>& models) const;

  // Adds the mounts for /run/splox and ~/tools.
  void Describe(jail::LaunchSpec& spec) const;

  // Adds a mount that covers the shared catalog with `text`. Sandboxes with the same `audience`
  // have the same file there, and see what WriteOwnCatalog() writes to it later.
  void DescribeOwnCatalog(const std::string& audience, const std::string& text,
                          jail::LaunchSpec& spec) const;
  std::filesystem::path WriteOwnCatalog(const std::string& audience, const std::string& text) const;

  // What sandboxes see at /run/splox.
  const std::filesystem::path& directory() const { return mounted_; }

  // Where imported tools expect the supervisor to listen.
  std::filesystem::path socket_path() const { return mounted_ / "tools.sock"; }

  // The list includes the tools that are unavailable.
  const std::vector<Tool>& tools() const { return tools_; }
  const Tool* Find(std::string_view name) const;

 private:
  struct Package {
    std::string title;
    std::map<std::string, std::string> files;  // This is empty for a built-in package.
  };

  void PublishPackage(const std::string& key, const WhyAbsent& why_absent) const;

  std::filesystem::path share_;
  std::filesystem::path mounted_;
  std::string catalog_;  // The text that was last published.
  std::map<std::string, Package> packages_;
  std::vector<Tool> tools_;
};

// Replaces the file atomically, with a mode that lets every sandbox read it.
void ReplacePublicFile(const std::filesystem::path& path, const std::string& bytes);

// Reads a tool from an entry of packages.json, or of a tool host's description of a file.
Tool ParseTool(std::string_view text);

}  // namespace splox::toolhost

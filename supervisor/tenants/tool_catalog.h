// The tools of the node's packages, and which of them each tenant has. Sandboxes see them as
// ~/tools.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "supervisor/tenants/grants.h"
#include "toolhost/projection.h"

namespace splox {

class ToolCatalog {
 public:
  // `share` holds the built-in packages. The files that sandboxes see are written to `directory`.
  ToolCatalog(const Config& config, Tenants& tenants, const std::filesystem::path& share,
              const std::filesystem::path& directory);

  // Call one of these two when an operator's package has loaded, or has failed to load.
  void AddPackage(const std::string& key, std::string_view described);
  void NoteBroken(const std::string& key, const std::string& why) { broken_packages_[key] = why; }

  // Forgets the packages that the config no longer has, and shows the code of those that run in
  // sandboxes.
  void FollowConfig();

  // Brings ~/tools up to date with the packages that are known so far.
  void Publish();

  // Returns why the tenant lacks the tool, or an empty string if the tenant has it. An empty `tool`
  // asks about the whole package.
  std::string WhyAbsent(const std::string& tenant, const std::string& package,
                        const std::string& tool);

  // The text of catalog.json for a sandbox without secrets.
  const std::string& TextFor(const std::string& tenant);

  // Adds the mounts through which a sandbox with those secrets sees its tools. A `pooled`
  // sandbox may go to another tenant, so it gets a catalog.json that Refresh() leaves alone.
  void Describe(const std::string& tenant, const std::set<std::string>& secrets, bool pooled,
                jail::LaunchSpec& tree);

  // Brings catalog.json up to date in the running sandboxes of that tenant with those secrets.
  void Refresh(const std::string& tenant, const std::set<std::string>& secrets);

  const toolhost::Projection& projection() const { return projection_; }

 private:
  std::string TextFor(const std::string& tenant, const std::set<std::string>& secrets);
  std::string WriteText(const std::string& tenant, const std::set<std::string>& secrets);

  const Config& config_;
  Tenants& tenants_;
  toolhost::Projection projection_;
  std::map<std::string, std::string> broken_packages_;  // Why each one failed to load.
  std::map<std::string, std::string> texts_;            // By tenant.
};

}  // namespace splox

#include "supervisor/tenants/tool_catalog.h"

#include <algorithm>
#include <functional>

#include "base/wording.h"

namespace splox {
namespace {

std::vector<std::string> Models(const Config& config) {
  std::set<std::string> models;
  for (const auto* table : {&config.providers, &config.endpoints}) {
    for (const auto& [name, provider] : *table)
      models.insert(provider.models.begin(), provider.models.end());
  }
  return {models.begin(), models.end()};
}

std::vector<std::string> ModelsOfEveryone(const Config& config) {
  const auto is_admin = [](const auto& client) { return client.second.admin; };
  return std::ranges::all_of(config.clients, is_admin) ? Models(config)
                                                       : std::vector<std::string>();
}

// Names those who share a catalog.json.
std::string AudienceOf(const std::string& tenant, const std::set<std::string>& secrets) {
  return tenant + ":" + Join({secrets.begin(), secrets.end()});
}

}  // namespace

ToolCatalog::ToolCatalog(const Config& config, Tenants& tenants, const std::filesystem::path& share,
                         const std::filesystem::path& directory)
    : config_(config), tenants_(tenants), projection_(share, directory) {
  FollowConfig();
  Publish();
}

void ToolCatalog::AddPackage(const std::string& key, std::string_view described) {
  projection_.Add(key, described);
  broken_packages_.erase(key);
}

void ToolCatalog::FollowConfig() {
  for (const std::string& key : projection_.keys()) {
    if (!config_.packages.contains(key)) projection_.Remove(key);
  }
  for (const auto& [key, package] : config_.packages) {
    if (package.in_sandbox && package.enabled) projection_.ShowCode(key, package.folder);
  }
}

void ToolCatalog::Publish() {
  const std::vector<std::string> keys = KeysOf(config_.packages);
  projection_.Publish({keys.begin(), keys.end()},
                      std::bind_front(&ToolCatalog::WhyAbsent, this, ""),
                      ModelsOfEveryone(config_));
  texts_.clear();
}

std::string ToolCatalog::WhyAbsent(const std::string& tenant, const std::string& package,
                                   const std::string& tool) {
  const auto broken = broken_packages_.find(package);
  if (broken != broken_packages_.end()) return "its package cannot be loaded: " + broken->second;
  const auto& packages = tenants_.GrantsOf(tenant).config.packages;
  const auto found = packages.find(package);
  return found == packages.end() ? "its package has been removed." : found->second.WhyAbsent(tool);
}

const std::string& ToolCatalog::TextFor(const std::string& tenant) {
  std::string& text = texts_[tenant];
  if (text.empty()) text = WriteText(tenant, {});
  return text;
}

void ToolCatalog::Describe(const std::string& tenant, const std::set<std::string>& secrets,
                           bool pooled, jail::LaunchSpec& tree) {
  const std::string text = TextFor(tenant, secrets);
  projection_.Describe(tree);
  if (text == projection_.shared_catalog() && (pooled || tenant.empty())) return;
  projection_.DescribeOwnCatalog(pooled ? text : AudienceOf(tenant, secrets), text, tree);
}

void ToolCatalog::Refresh(const std::string& tenant, const std::set<std::string>& secrets) {
  projection_.WriteOwnCatalog(AudienceOf(tenant, secrets), TextFor(tenant, secrets));
}

std::string ToolCatalog::TextFor(const std::string& tenant, const std::set<std::string>& secrets) {
  return secrets.empty() ? TextFor(tenant) : WriteText(tenant, secrets);
}

std::string ToolCatalog::WriteText(const std::string& tenant,
                                   const std::set<std::string>& secrets) {
  return projection_.Catalog(std::bind_front(&ToolCatalog::WhyAbsent, this, tenant), secrets,
                             Models(tenants_.GrantsOf(tenant).config));
}

}  // namespace splox

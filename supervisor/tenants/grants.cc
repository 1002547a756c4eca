#include "supervisor/tenants/grants.h"

#include <algorithm>
#include <utility>

#include "base/config_advice.h"
#include "base/errors.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "images/host_image.h"
#include "rpc/image_name.h"

namespace splox {
namespace {

// A tenant's MCP servers may use secrets that it was not granted, and those must be redacted too.
std::map<std::string, SecretConfig> SecretsToRedact(const Config& granted, const Config& node) {
  auto secrets = granted.secrets;
  for (const auto& [id, server] : granted.mcp) {
    for (const std::string& key : server.secrets) secrets[key] = node.secrets.at(key);
  }
  return secrets;
}

}  // namespace

Grants::Grants(const Config& node, std::string name) : tenant(std::move(name)) { Reload(node); }

void Grants::Reload(const Config& node) {
  config = tenant.empty() ? node : ConfigOfTenant(node, tenant);
  client = node.clients.contains(tenant) ? node.clients.at(tenant) : ClientConfig();
  secrets.UseSources(SecretsToRedact(config, node));
}

bool Grants::HasImage(const std::string& name) const {
  if (tenant.empty() || name.empty() || name == images::HostImage::kName) return true;
  const std::string builder = rpc::BuilderOfImage(name);
  const auto names_it = [&](const std::string& granted) {
    return granted == "*" ? builder.empty()
                          : rpc::ShortImageName(granted) == rpc::ShortImageName(name);
  };
  return builder == tenant || std::ranges::any_of(client.images, names_it);
}

std::string Grants::ReadSecret(const std::string& key) {
  if (tenant.empty() || config.secrets.contains(key)) return secrets.Read(key);
  Fail("this tenant has no secret " + Quoted(key) + "." + Suggestion(key, KeysOf(config.secrets)) +
       " " + HowToGet("secrets", key) + "." + kReloadAdvice);
}

std::string Grants::HowToGet(const std::string& table, const std::string& key) const {
  if (tenant.empty()) return "Add [" + table + "." + Abbreviate(key) + "] to the config";
  return "The operator can grant it with " + table + " in [clients." + tenant + "]";
}

void Tenants::Reload() {
  // Each tenant gets a copy of the config, which would be slow with all the other clients in it.
  Config shared = config_;
  shared.written.clear();
  for (auto& [tenant, grants] : grants_) {
    shared.clients.clear();
    if (const auto own = config_.clients.find(tenant); own != config_.clients.end())
      shared.clients.insert(*own);
    grants.Reload(tenant.empty() ? config_ : shared);
  }
  if (reload_.get() != nullptr) std::exchange(reload_, nullptr)->fulfill();
}

kj::Promise<void> Tenants::WhenReloaded() {
  if (reload_.get() == nullptr) {
    auto next = kj::newPromiseAndFulfiller<void>();
    reload_ = kj::mv(next.fulfiller);
    reloaded_ = next.promise.fork();
  }
  return reloaded_.addBranch();
}

}  // namespace splox

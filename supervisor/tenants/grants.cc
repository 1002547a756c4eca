#include "supervisor/tenants/grants.h"

#include <algorithm>

#include "base/check.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "images/host_image.h"
#include "supervisor/network/policy.h"

namespace splox {
namespace {

std::map<std::string, SecretConfig> WithThoseOfMcp(const Config& granted, const Config& node) {
  auto secrets = granted.secrets;
  for (const auto& [id, server] : granted.mcp) {
    for (const std::string& key : server.secrets) secrets[key] = node.secrets.at(key);
  }
  return secrets;
}

}  // namespace

Grants::Grants(const Config& node, std::string name)
    : tenant(std::move(name)),
      config(tenant.empty() ? node : ConfigOfTenant(node, tenant)),
      client(node.clients.contains(tenant) ? node.clients.at(tenant) : ClientConfig()),
      secrets(WithThoseOfMcp(config, node)) {}

void Grants::CheckAsked(const Spec& asked) const {
  if (asked.harness || !asked.mounts.empty()) {
    Fail(
        "a tenant cannot mount the node's files. Bring a harness with --harness-copy or "
        "--harness-git, and other files with `splox-node cp`.");
  }
  if (asked.debugging && !client.debugging) {
    Fail("this tenant may not ask for debugging. The operator can set it in [clients." + tenant +
         "].");
  }
  if (!HasImage(asked.image)) {
    Fail("this tenant has no image " + Quoted(asked.image) + ". " + HowToGet("images", "") + ".");
  }
  CheckNetwork(asked.network, {});
  const auto at_most = [this](bool exceeds, const std::string& key, const std::string& most) {
    if (!exceeds) return;
    Fail("this tenant's sandboxes have at most " + most + ". The operator can raise " + key +
         " in [clients." + tenant + ".sandbox].");
  };
  at_most(asked.limits.memory_bytes > config.memory, "memory",
          FormatSize(config.memory) + " of memory");
  at_most(asked.disk_bytes > config.disk, "disk", FormatSize(config.disk) + " of disk");
  at_most(asked.limits.pids > config.pids, "pids", std::to_string(config.pids) + " processes");
  at_most(config.cpus > 0 && asked.limits.cpus > config.cpus, "cpus",
          kj::str(config.cpus, " CPUs").cStr());
}

void Grants::CheckNetwork(const NetworkSpec& asked, const NetworkSpec& had) const {
  if (asked.is_routed() && !had.is_routed() && !client.routed) {
    Fail("this tenant may not ask for --net routed. " + HowToGet("routed", "") + ".");
  }
  if (asked.rules.empty()) return;
  const network::Policy policy(network::OwnAddresses(), config.subnet);
  for (const network::Rule& rule : asked.rules) {
    if (std::ranges::count(had.rules, rule) > 0 || policy.Grants(client.allow, rule)) continue;
    Fail("this tenant may not allow " + rule.Text() + ". " + HowToGet("allow", "") + ".");
  }
}

bool Grants::HasImage(const std::string& name) const {
  return tenant.empty() || name.empty() || name == images::HostImage::kName ||
         client.images.contains(name) || client.images.contains("*");
}

std::string Grants::ReadSecret(const std::string& key) {
  if (tenant.empty() || config.secrets.contains(key)) return secrets.Read(key);
  Fail("this tenant has no secret " + Quoted(key) + "." + Suggestion(key, KeysOf(config.secrets)) +
       " " + HowToGet("secrets", key) + ".");
}

std::string Grants::HowToGet(const std::string& table, const std::string& key) const {
  if (tenant.empty()) return "Add [" + table + "." + Abbreviate(key) + "] to the config";
  return "The operator can grant it with " + table + " in [clients." + tenant + "]";
}

}  // namespace splox

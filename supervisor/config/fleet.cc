#include <algorithm>

#include "base/errors.h"
#include "base/names.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

network::Rule HostOfNatsUrl(const Setting& place, const std::string& url) {
  try {
    if (!url.starts_with("nats://") && !url.starts_with("tls://")) Fail("it has no scheme");
    return network::Rule::Parse(url.substr(url.find("//") + 2));
  } catch (...) {
    place.Refuse("must be like \"nats://HOST:4222\" or \"tls://HOST:4222\", without credentials.");
  }
}

bool IsLoopback(const network::Rule& host) {
  const auto within = [&](const char* range) {
    return host.range && network::Range::Parse(range).value().Contains(*host.range);
  };
  return host.name == "localhost" || within("127.0.0.0/8") || within("::1");
}

// If the config has no [clients.fleet], the fleet's runs may use all the models and images.
// A port of the node's loopback is not among them unless the config names it.
ClientConfig& TenantOfFleet(Config& config) {
  ClientConfig usual{.images = {"*"}, .sandbox = config};
  for (const auto& [name, provider] : config.providers) {
    if (!provider.is_presumed) usual.providers.insert(name);
  }
  for (const auto& [name, endpoint] : config.endpoints) usual.endpoints.insert(name);
  usual.certificate = RandomId(16);
  return config.clients.try_emplace(kFleetTenant, usual).first->second;
}

}  // namespace

void ReadFleet(const Setting& table, Config& config) {
  FleetConfig& fleet = config.fleet;
  fleet.name = config.name;
  fleet.is_local = true;
  const auto read_urls = [&](const Setting& value) {
    fleet.urls = value.node().is_array() ? value.Texts() : std::vector{value.Text()};
    for (const std::string& url : fleet.urls)
      fleet.is_local &= IsLoopback(HostOfNatsUrl(value, url));
  };
  table.Read({
      {"url", read_urls},
      {"name", [&](auto& value) { fleet.name = value.Text(); }},
      {"max_runs", [&](auto& value) { fleet.max_runs = value.Count(0, 100'000); }},
      {"lease", [&](auto& value) { fleet.lease = value.Seconds(); }},
      {"keep", [&](auto& value) { fleet.keep = value.Seconds(); }},
      {"user", [&](auto& value) { fleet.user = value.Text(); }},
      {"password_env", [&](auto& value) { fleet.password.env = value.Text(); }},
      {"password_file", [&](auto& value) { fleet.password.file = value.Path(); }},
      {"token_env", [&](auto& value) { fleet.token.env = value.Text(); }},
      {"token_file", [&](auto& value) { fleet.token.file = value.Path(); }},
      {"credentials_file", [&](auto& value) { fleet.credentials = value.Path(); }},
      {"ca_file", [&](auto& value) { fleet.authorities = value.Path(); }},
      {"certificate", [&](auto& value) { fleet.certificate = value.Path(); }},
      {"private_key", [&](auto& value) { fleet.private_key = value.Path(); }},
  });
  if (fleet.urls.empty())
    table.Refuse("needs url, the address of a NATS server or a list of them.");
  if (fleet.lease < 1 || fleet.lease > 3600) table.Refuse("needs a lease from 1 second to 1 hour.");
  if (fleet.keep < 600 || fleet.keep > 3650 * 86400.0)
    table.Refuse("needs a keep from 10 minutes to 3650 days.");
  if (fleet.certificate.empty() != fleet.private_key.empty())
    table.Refuse("needs both certificate and private_key, or neither.");
  try {
    CheckName("node", fleet.name);
  } catch (...) {
    table.Refuse("needs name: " + CurrentFailure());
  }
  if (config.clients.contains(kFleetTenant) && config.clients.at(kFleetTenant).admin)
    table.Refuse("runs its work as [clients.fleet], which must be a tenant.");
}

void AddFleetTenant(Config& config) {
  if (config.fleet.urls.empty()) return;
  ClientConfig& tenant = TenantOfFleet(config);
  if (!config.fleet.is_local) return;
  const std::string remote = "paths of a loopback fleet";
  config.remotes[remote] = {.url_prefix = "/", .push = false, .only_submitted = true};
  tenant.remotes.insert(remote);
}

}  // namespace splox

#include "base/errors.h"
#include "base/names.h"
#include "base/wording.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

template <typename Map>
void KeepOnly(Map& map, const std::set<std::string>& keys) {
  std::erase_if(map, [&](const auto& entry) { return !keys.contains(entry.first); });
}

Setting::Keys BudgetKeys(std::map<std::string, double>& budget) {
  Setting::Keys keys;
  for (const char* period : {"day", "week", "month"}) {
    keys[period] = [&budget, period](const Setting& value) {
      const double dollars = value.node().value_or(-1.0);
      if (!(dollars >= 0 && dollars <= 1e9)) {
        value.Refuse("must be an amount of US dollars without quotes, such as 20 or 0.5.");
      }
      budget[period] = dollars;
    };
  }
  return keys;
}

}  // namespace

void ReadSandboxDefaults(const Setting& table, SandboxDefaults& defaults) {
  table.Read({
      {"memory", [&](auto& value) { defaults.memory = value.Size(); }},
      {"cpus", [&](auto& value) { defaults.cpus = value.Cpus(); }},
      {"pids", [&](auto& value) { defaults.pids = value.Count(kLeastPids, kMostPids); }},
      {"disk", [&](auto& value) { defaults.disk = value.Size(); }},
  });
  table.ForEach([&](auto& key, auto&) { defaults.sandbox_keys.insert(key); });
}

Setting::Keys CapacityKeys(CapacityConfig& capacity) {
  const auto total = [](uint64_t& bytes) {
    return [&bytes](const Setting& value) {
      bytes = value.AnySize();
      if (bytes < kLeastBytes) value.Refuse("must be at least 16 MiB. For no limit, leave it out.");
    };
  };
  return {
      {"sandboxes", [&](auto& value) { capacity.sandboxes = value.Count(1, UINT32_MAX); }},
      {"runs", [&](auto& value) { capacity.runs = value.Count(1, UINT32_MAX); }},
      {"memory", total(capacity.memory)},
      {"disk", total(capacity.disk)},
  };
}

void ReadClient(const std::string& name, const Setting& table, Config& config) {
  try {
    CheckName("client", name);
  } catch (...) {
    table.Refuse("cannot be used: " + CurrentFailure());
  }
  ClientConfig client{.certificate = name, .sandbox = config};
  std::string role;
  const auto grant = [](std::set<std::string>& granted, const auto& defined) {
    return [&](const Setting& value) {
      for (const std::string& key : value.SomeOf(KeysOf(defined))) granted.insert(key);
    };
  };
  Setting::Keys keys = ApiKeyKeys(table, client.key);
  keys.insert({
      {"role",
       [&](auto& value) {
         role = value.OneOf({"admin", "tenant"});
       }},
      {"certificate", [&](auto& value) { client.certificate = value.Text(); }},
      {"secrets", grant(client.secrets, config.secrets)},
      {"providers", grant(client.providers, config.providers)},
      {"endpoints", grant(client.endpoints, config.endpoints)},
      {"mcp", grant(client.mcp, config.mcp)},
      {"remotes", grant(client.remotes, config.remotes)},
      {"ssh", grant(client.ssh, config.ssh)},
      {"packages", grant(client.packages, config.packages)},
      {"images",
       [&](auto& value) {
         for (const std::string& image : value.Texts()) client.images.insert(image);
       }},
      {"allow", [&](auto& value) { client.allow = value.Rules(); }},
      {"routed", [&](auto& value) { client.routed = value.Flag(); }},
      {"debugging", [&](auto& value) { client.debugging = value.Flag(); }},
      {"nested", [&](auto& value) { client.nested = value.Flag(); }},
      {"builds", [&](auto& value) { client.builds = value.Size(); }},
      {"sandbox", [&](auto& value) { ReadSandboxDefaults(value, client.sandbox); }},
      {"capacity", [&](auto& value) { value.Read(CapacityKeys(client.capacity)); }},
      {"budget", [&](auto& value) { value.Read(BudgetKeys(client.budget)); }},
  });
  table.Read(keys);
  if (role.empty()) table.Refuse("needs role, \"admin\" or \"tenant\".");
  client.admin = role == "admin";
  table.ForEach([&](const std::string& key, const Setting& value) {
    if (!client.admin || key == "role" || key == "certificate" || key.starts_with("api_key"))
      return;
    value.Refuse("is for a tenant. An admin may use everything.");
  });
  for (const auto& [other, settings] : config.clients) {
    if (settings.certificate != client.certificate) continue;
    table.Refuse("has the same certificate as [clients." + other + "].");
  }
  config.clients[name] = std::move(client);
}

Config ConfigOfTenant(Config config, const std::string& tenant) {
  const auto found = config.clients.find(tenant);
  const bool known = found != config.clients.end() && !found->second.admin;
  const ClientConfig client = known ? found->second : ClientConfig{.sandbox = config};
  static_cast<SandboxDefaults&>(config) = client.sandbox;
  config.capacity = client.capacity;
  config.clients.clear();
  KeepOnly(config.secrets, client.secrets);
  KeepOnly(config.providers, client.providers);
  KeepOnly(config.endpoints, client.endpoints);
  KeepOnly(config.mcp, client.mcp);
  KeepOnly(config.remotes, client.remotes);
  KeepOnly(config.ssh, client.ssh);
  for (auto& [key, package] : config.packages) {
    if (client.packages.contains(key)) continue;
    package.values = package.defaults;
    package.withheld_from = tenant;
  }
  return config;
}

}  // namespace splox

// The readers of the larger tables.
#pragma once

#include "supervisor/config/config.h"
#include "supervisor/config/setting.h"

namespace splox {

toml::table ParseToml(const std::filesystem::path& path);

void ReadProvider(const Setting& table, ProviderConfig& provider);

// In the form of loop/providers/model_table.h, and in the order of the file.
std::string ReadModelRules(const Setting& table);

void ReadSsh(const std::string& id, const Setting& table, Config& config);

// These name other tables, so they are read last, and in this order.
void ReadMcp(const std::string& name, const Setting& table, Config& config);
void ReadPackages(const std::optional<Setting>& table, Config& config);
void ReadClient(const std::string& name, const Setting& table, Config& config);
void ReadGateway(const Setting& table, Config& config);
void ReadFleet(const Setting& table, Config& config);

// What [gateway] shares with a client's table.
Setting::Keys ApiKeyKeys(const Setting& table, ApiKey& key);

// What [sandbox] and [capacity] share with a tenant's tables of those names.
void ReadSandboxDefaults(const Setting& table, SandboxDefaults& defaults);
Setting::Keys CapacityKeys(CapacityConfig& capacity);

}  // namespace splox

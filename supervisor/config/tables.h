// The functions that LoadConfig() calls to read the larger tables of the config file.
#pragma once

#include "supervisor/config/config.h"
#include "supervisor/config/setting.h"

namespace splox {

toml::table ParseToml(const std::filesystem::path& path);

WrittenKeys ListWrittenKeys(const toml::table& root);

// The two steps of LoadConfig(). The second adds the tenant that a fleet's runs belong to.
Config ReadConfigTables(const std::filesystem::path& path);
void AddFleetTenant(Config& config);

void ReadProvider(const Setting& table, ProviderConfig& provider);

// Returns the rules as JSON in the form of loop/providers/model_table.h, in the order of the file.
std::string ReadModelRules(const Setting& table);

void ReadTraces(const Setting& table, TracesConfig& traces);
void ReadSsh(const std::string& id, const Setting& table, Config& config);

// These tables refer to entries of other tables, so they are read last, and in this order.
void ReadMcp(const std::string& name, const Setting& table, Config& config);
void ReadPackages(const std::optional<Setting>& table, Config& config);
void ReadClient(const std::string& name, const Setting& table, Config& config);
void ReadGateway(const Setting& table, Config& config);
void ReadFleet(const Setting& table, Config& config);

// The keys that [gateway] and [clients.NAME] both have.
Setting::Keys ApiKeyKeys(const Setting& table, ApiKey& key);

// These read [sandbox] and [capacity], and also the tables of those names under [clients.NAME].
void ReadSandboxDefaults(const Setting& table, SandboxDefaults& defaults);
Setting::Keys CapacityKeys(CapacityConfig& capacity);

}  // namespace splox

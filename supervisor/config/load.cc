#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/errors.h"
#include "base/host_root.h"
#include "jail/protocol/layout.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

ProviderConfig OnLoopback(int port) {
  return {.api = "openai-chat",
          .base_url = "http://127.0.0.1:" + std::to_string(port) + "/v1",
          .is_presumed = true};
}

const std::map<std::string, ProviderConfig> kPredefinedProviders = {
    {"anthropic", {"anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"}},
    {"cerebras", {"openai-chat", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"}},
    {"deepseek", {"openai-chat", "https://api.deepseek.com", "DEEPSEEK_API_KEY"}},
    {"fireworks_ai", {"openai-chat", "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"}},
    {"gemini", {"gemini", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"}},
    {"groq", {"openai-chat", "https://api.groq.com/openai/v1", "GROQ_API_KEY"}},
    {"llamacpp", OnLoopback(8080)},
    {"lmstudio", OnLoopback(1234)},
    {"minimax", {"openai-chat", "https://api.minimax.io/v1", "MINIMAX_API_KEY"}},
    {"mistral", {"openai-chat", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"}},
    {"ollama", OnLoopback(11434)},
    {"openai", {"openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY"}},
    {"openrouter", {"openai-chat", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"}},
    {"together_ai", {"openai-chat", "https://api.together.ai/v1", "TOGETHER_API_KEY"}},
    {"vllm", OnLoopback(8000)},
};

void ReadRemote(const Setting& table, RemoteConfig& remote) {
  table.Read({
      {"url", [&](auto& value) { remote.url = value.GitAddress(); }},
      {"url_prefix", [&](auto& value) { remote.url_prefix = value.GitAddress(); }},
      {"username", [&](auto& value) { remote.username = value.Text(); }},
      {"token_env", [&](auto& value) { remote.token_env = value.Text(); }},
      {"token_file", [&](auto& value) { remote.token_file = value.Path(); }},
      {"push", [&](auto& value) { remote.push = value.Flag(); }},
  });
  if (remote.url.empty() == remote.url_prefix.empty()) {
    table.Refuse("needs either url or url_prefix, and not both.");
  }
  if (!remote.token_env.empty() && !remote.token_file.empty()) {
    table.Refuse("has both token_env and token_file. Keep one.");
  }
}

network::Range ReadSubnet(const Setting& value) {
  const std::optional<network::Range> subnet = network::Range::Parse(value.Text());
  if (subnet && subnet->is_ipv4() && subnet->Text().ends_with("/16")) return *subnet;
  value.Refuse("must be an IPv4 block of 16 bits, such as \"10.213.0.0/16\".");
}

network::Rules ReadSecretHosts(const Setting& value) {
  constexpr uint16_t kHttpsPort = 443;
  network::Rules hosts = value.Rules();
  if (hosts.empty()) value.Refuse("is empty. Name the hosts that may get the secret.");
  for (network::Rule& host : hosts) {
    if (host.name == "*")
      value.Refuse("cannot hold \"*\", since the agent could then read it anywhere.");
    if (host.port == 0) host.port = kHttpsPort;
  }
  return hosts;
}

void ReadNode(const Setting& table, Config& config) {
  table.Read({
      {"name", [&](auto& value) { config.name = value.Text(); }},
      {"group", [&](auto& value) { config.group = value.Group(); }},
      {"pool", [&](auto& value) { config.pool = value.Count(0, 256); }},
      {"first_id", [&](auto& value) { config.first_id = value.Count(1 << 16, UINT32_MAX); }},
      {"id_ranges", [&](auto& value) { config.id_ranges = value.Count(2, 65534); }},
      {"agent_depth", [&](auto& value) { config.agent_depth = value.Count(0, 32); }},
      {"tool_timeout", [&](auto& value) { config.tool_timeout = value.Seconds(); }},
      {"hook_timeout", [&](auto& value) { config.hook_timeout = value.Seconds(); }},
      {"operation_wait", [&](auto& value) { config.operation_wait = value.Seconds(); }},
      {"git_timeout", [&](auto& value) { config.git_timeout = value.Seconds(); }},
      {"git_push_limit", [&](auto& value) { config.git_push_limit = value.Size(); }},
      {"image_limit", [&](auto& value) { config.image_limit = value.Size(); }},
      {"ptrace_needs_debugging",
       [&](auto& value) { config.ptrace_needs_debugging = value.Flag(); }},
      {"packages_dir", [&](auto& value) { config.packages_dir = fs::absolute(value.Path()); }},
      {"subnet", [&](auto& value) { config.subnet = ReadSubnet(value); }},
  });
  if (config.first_id + uint64_t{config.id_ranges} * jail::kIdsPerSandbox >= UINT32_MAX) {
    table.Refuse("asks for ids beyond 2^32. Lower first_id or id_ranges.");
  }
}

void ReadRpc(const Setting& table, Config& config) {
  table.Read({
      {"listen", [&](auto& value) { config.listen = value.Text(); }},
      {"identity", [&](auto& value) { config.identity = fs::absolute(value.Path()); }},
  });
  if (!config.listen.empty() && config.identity.empty()) {
    table.Refuse("needs identity, the node.pem that `splox-node certs` makes.");
  }
}

void ReadCapacity(const Setting& table, Config& config) {
  Setting::Keys keys = CapacityKeys(config.capacity);
  keys["reserve"] = [&](auto& value) { config.reserve = value.AnySize(); };
  table.Read(keys);
}

void ReadRetention(const Setting& table, RetentionConfig& retention) {
  const auto time = [](double& seconds) {
    return [&seconds](const Setting& value) {
      seconds = value.node().value_or(std::string()) == "forever" ? 0 : value.Seconds();
    };
  };
  table.Read({
      {"runs", time(retention.runs)},
      {"artifacts", time(retention.artifacts)},
      {"audit", time(retention.audit)},
      {"stalled_reader", time(retention.stalled_reader)},
      {"audit_entries", [&](auto& value) { retention.audit_entries = value.Count(1, UINT32_MAX); }},
      {"log", [&](auto& value) { retention.log_bytes = value.AnySize(); }},
  });
}

void ReadCheckpoints(const Setting& table, CheckpointConfig& checkpoints) {
  table.Read({
      {"automatic", [&](auto& value) { checkpoints.automatic = value.Flag(); }},
      {"keep", [&](auto& value) { checkpoints.keep = value.Count(2, 10'000); }},
      {"space", [&](auto& value) { checkpoints.space = value.AnySize(); }},
  });
}

void ReadSecret(const std::string& key, const Setting& table, Config& config) {
  const auto fits = [](unsigned char c) { return isalnum(c) || c == '_'; };
  if (key.empty() || isdigit(key[0]) || !std::ranges::all_of(key, fits)) {
    table.Refuse("must be named like a variable, with ASCII letters, digits and \"_\".");
  }
  SecretConfig& secret = config.secrets[key];
  table.Read({
      {"env", [&](auto& value) { secret.env = value.Text(); }},
      {"file", [&](auto& value) { secret.file = value.Path(); }},
      {"hosts", [&](auto& value) { secret.hosts = ReadSecretHosts(value); }},
  });
  if (secret.env.empty() == secret.file.empty()) table.Refuse("needs either env or file.");
}

}  // namespace

toml::table ParseToml(const fs::path& path) {
  try {
    return toml::parse(ReadOperatorFile(path));
  } catch (const toml::parse_error& error) {
    Fail(path.string() + ":" + std::to_string(error.source().begin.line) + ": " +
         std::string(error.description()));
  }
}

// The system's config names a group and key files that only root can use.
fs::path DefaultConfigPlace() {
  const char *given = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
  std::string directory = "/etc";
  if (!IsHostRoot()) {
    directory = given && *given == '/' ? given : home ? home + std::string("/.config") : "";
  }
  return directory.starts_with('/') ? directory + "/splox-node/config.toml" : "";
}

fs::path FindDefaultConfig() {
  const fs::path place = DefaultConfigPlace();
  return access(place.c_str(), F_OK) == 0 ? place : "";
}

Config LoadConfig(const fs::path& path) {
  Config config = ReadConfigTables(path);
  AddFleetTenant(config);
  return config;
}

Config ReadConfigTables(const fs::path& path) {
  utsname machine;
  uname(&machine);
  Config config;
  config.path = path;
  config.name = machine.nodename;
  // Half of the reserve must hold what all CPUs can write between two checks by the disk guard.
  config.reserve =
      std::max<uint64_t>(config.reserve, std::thread::hardware_concurrency() * 32ULL << 20);
  config.providers = kPredefinedProviders;

  const auto read_providers = [](std::map<std::string, ProviderConfig>& providers) {
    return [&providers](const Setting& table) {
      table.ForEach([&](auto& name, auto& entry) { ReadProvider(entry, providers[name]); });
    };
  };
  const auto read_remotes = [&config](const Setting& table) {
    table.ForEach([&](auto& name, auto& entry) { ReadRemote(entry, config.remotes[name]); });
  };
  const toml::table root = path.empty() ? toml::table() : ParseToml(path);
  config.written = ListWrittenKeys(root);
  std::optional<Setting> mcp, packages, clients, gateway, fleet;
  Setting(root, "", path)
      .Read({
          {"node", [&](auto& table) { ReadNode(table, config); }},
          {"sandbox", [&](auto& table) { ReadSandboxDefaults(table, config); }},
          {"capacity", [&](auto& table) { ReadCapacity(table, config); }},
          {"retention", [&](auto& table) { ReadRetention(table, config.retention); }},
          {"checkpoints", [&](auto& table) { ReadCheckpoints(table, config.checkpoints); }},
          {"traces", [&](auto& table) { ReadTraces(table, config.traces); }},
          {"rpc", [&](auto& table) { ReadRpc(table, config); }},
          {"clients", [&](auto& table) { clients.emplace(table); }},
          {"gateway", [&](auto& table) { gateway.emplace(table); }},
          {"fleet", [&](auto& table) { fleet.emplace(table); }},
          {"providers", read_providers(config.providers)},
          {"endpoints", read_providers(config.endpoints)},
          {"models", [&](auto& table) { config.model_rules = ReadModelRules(table); }},
          {"remotes", read_remotes},
          {"ssh",
           [&](auto& table) {
             table.ForEach([&](auto& id, auto& entry) { ReadSsh(id, entry, config); });
           }},
          {"mcp", [&](auto& table) { mcp.emplace(table); }},
          {"packages", [&](auto& table) { packages.emplace(table); }},
          {"secrets",
           [&](auto& table) {
             table.ForEach([&](auto& key, auto& entry) { ReadSecret(key, entry, config); });
           }},
      });
  if (mcp) mcp->ForEach([&](auto& name, auto& entry) { ReadMcp(name, entry, config); });
  ReadPackages(packages, config);
  if (clients) clients->ForEach([&](auto& name, auto& entry) { ReadClient(name, entry, config); });
  if (gateway) ReadGateway(*gateway, config);
  if (fleet) ReadFleet(*fleet, config);
  return config;
}

}  // namespace splox

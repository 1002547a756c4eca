#include "supervisor/config.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <sstream>

#include "jail/descriptors.h"
#include "jail/layout.h"
#include "rpc/quantities.h"
#include "rpc/uuid.h"
#include "supervisor/git/address.h"
#include "supervisor/names.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

constexpr char kDefaultPath[] = "/etc/splox-node/config.toml";
constexpr off_t kLargestFile = 16 << 20;

constexpr const char* kPackages[] = {"compute", "repo"};

const std::vector<std::string> kApis = {"openai-chat", "openai-responses", "anthropic", "gemini",
                                        "script"};

const std::map<std::string, ProviderConfig> kPredefinedProviders = {
    {"anthropic", {"anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"}},
    {"gemini", {"gemini", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"}},
    {"openai", {"openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY"}},
    {"openrouter", {"openai-chat", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"}},
};

// One value of the file, which knows its place there.
class Setting {
 public:
  using Keys = std::map<std::string, std::function<void(const Setting&)>>;

  Setting(const toml::node& node, std::string key, const fs::path& file)
      : node_(node), key_(std::move(key)), file_(file) {}

  [[noreturn]] void Refuse(const std::string& problem) const {
    Fail(file_.string() + ":" + std::to_string(node_.source().begin.line) + ": " + key_ + " " +
         problem);
  }

  void ForEach(const std::function<void(const std::string&, const Setting&)>& read) const {
    if (!node_.is_table()) Refuse("must be a table, such as [" + key_ + "].");
    for (const auto& [key, value] : *node_.as_table()) {
      const std::string name(key.str());
      read(name, Setting(value, key_.empty() ? name : key_ + "." + name, file_));
    }
  }

  void Read(const Keys& keys) const {
    ForEach([&keys](const std::string& name, const Setting& value) {
      if (const auto known = keys.find(name); known != keys.end()) return known->second(value);
      std::vector<std::string> names;
      for (const auto& [other, read] : keys) names.push_back(other);
      value.Refuse("is not a known key. The nearest is " + Quoted(Nearest(name, names)) +
                   "; here the keys are " + Join(names) + ".");
    });
  }

  std::string Text() const {
    if (!node_.is_string() || node_.as_string()->get().empty()) Refuse("must be text in quotes.");
    return node_.as_string()->get();
  }

  std::string OneOf(const std::vector<std::string>& choices) const {
    if (std::ranges::count(choices, Text()) == 0) Refuse("must be one of " + Join(choices) + ".");
    return Text();
  }

  uint32_t Count(int64_t least, int64_t most) const {
    const auto count = node_.value_exact<int64_t>();
    if (!count || *count < least || *count > most) {
      Refuse("must be a whole number from " + std::to_string(least) + " to " +
             std::to_string(most) + ".");
    }
    return *count;
  }

  double Cpus() const {
    const double cpus = node_.value_or(0.0);
    if (!(cpus >= kLeastCpus && cpus <= kMostCpus)) Refuse("must be a number from 0.01 to 4096.");
    return cpus;
  }

  double Seconds() const {
    const auto seconds = node_.is_string() ? rpc::ParseSeconds(Text()) : node_.value<double>();
    if (!(seconds > 0)) Refuse("must be a time above zero, such as 90 or \"5m\".");
    return *seconds;
  }

  uint64_t Size() const {
    const auto size = node_.is_string() ? rpc::ParseSize(Text()) : std::nullopt;
    if (!size) Refuse("must be a size in quotes, such as \"512M\" or \"2G\".");
    if (*size < kLeastBytes || *size > kMostBytes) Refuse("must be from 16 MiB to 4 TiB.");
    return *size;
  }

  std::vector<std::string> Texts() const {
    if (!node_.is_array()) Refuse("must be a list, such as [\"a\", \"b\"].");
    std::vector<std::string> texts;
    for (const toml::node& item : *node_.as_array())
      texts.push_back(Setting(item, key_, file_).Text());
    return texts;
  }

  void SomeOf(const std::vector<std::string>& choices) const {
    for (const std::string& text : Texts()) {
      if (std::ranges::count(choices, text) == 0)
        Refuse("has " + Quoted(text) + ", which is not one of " + Join(choices) + ".");
    }
  }

  const toml::node& node() const { return node_; }

  fs::path Path() const { return file_.parent_path() / Text(); }

  bool Flag() const {
    if (!node_.is_boolean()) Refuse("must be true or false.");
    return node_.as_boolean()->get();
  }

  std::string GitAddress() const {
    const std::string text = Text();
    const bool is_path = text.find(':') == std::string::npos;
    try {
      return git::NormalAddress(is_path ? fs::absolute(Path()).lexically_normal().native() : text);
    } catch (...) {
      Refuse("cannot be used: " + CurrentFailure());
    }
  }

  gid_t Group() const {
    const group* found = getgrnam(Text().c_str());
    if (found == nullptr) Refuse("names the group " + Quoted(Text()) + ", which does not exist.");
    return found->gr_gid;
  }

 private:
  const toml::node& node_;
  std::string key_;
  const fs::path& file_;
};

void ReadProvider(const Setting& table, ProviderConfig& provider) {
  std::string key_env;
  table.Read({
      {"api", [&](auto& value) { provider.api = value.OneOf(kApis); }},
      {"base_url", [&](auto& value) { provider.base_url = value.Text(); }},
      {"api_key_env", [&](auto& value) { key_env = value.Text(); }},
      {"api_key_file", [&](auto& value) { provider.api_key_file = value.Path(); }},
      {"file", [&](auto& value) { provider.file = value.Path(); }},
      {"models", [&](auto& value) { provider.models = value.Texts(); }},
      {"stall_timeout", [&](auto& value) { provider.stall_timeout = value.Seconds(); }},
      {"max_attempts", [&](auto& value) { provider.max_attempts = value.Count(1, 100); }},
  });
  if (!key_env.empty() && !provider.api_key_file.empty()) {
    table.Refuse("has both api_key_env and api_key_file. Keep one.");
  }
  if (!key_env.empty() || !provider.api_key_file.empty()) provider.api_key_env = key_env;
  if (provider.api.empty()) table.Refuse("needs api, one of " + Join(kApis) + ".");
  if (provider.api == "script") {
    if (provider.file.empty()) table.Refuse("needs file, the replies to replay.");
  } else if (!provider.base_url.starts_with("http://") &&
             !provider.base_url.starts_with("https://")) {
    table.Refuse("needs a base_url that starts with http:// or https://.");
  }
}

void CheckModelRule(const Setting& table) {
  const auto flag = [](const Setting& value) { value.Flag(); };
  const auto count = [](const Setting& value) { value.Count(0, INT32_MAX); };
  const auto settings = [](const Setting& value) {
    value.SomeOf({"reasoning", "max_output_tokens", "temperature", "top_p", "top_k", "seed", "stop",
                  "cache_control", "modalities", "tool_choice"});
  };
  table.Read({
      {"efforts",
       [](auto& value) {
         value.SomeOf({"none", "minimal", "low", "medium", "high", "xhigh", "max"});
       }},
      {"thinking",
       [](auto& value) {
         value.OneOf({"effort", "budget", "switch", "template"});
       }},
      {"omit", settings},
      {"omit_unless_off", settings},
      {"modalities",
       [](auto& value) {
         value.SomeOf({"text", "image", "audio"});
       }},
      {"max_output_tokens", [](auto& value) { value.Count(1, INT32_MAX); }},
      {"max_temperature", count},
      {"max_stops", count},
      {"token_limit_field",
       [](auto& value) {
         value.OneOf({"max_completion_tokens", "max_tokens"});
       }},
      {"forced_tools", flag},
      {"reasons_with_tools", flag},
      {"images_in_results", flag},
      {"binds_prefix", flag},
      {"signs_calls", flag},
  });
}

// In the form of loop/providers/model_table.h, and in the order of the file.
std::string ReadModelRules(const Setting& table) {
  std::multimap<toml::source_position, toml::table> placed;
  table.ForEach([&](const std::string& pattern, const Setting& entry) {
    CheckModelRule(entry);
    const auto rule = placed.emplace(entry.node().source().begin, *entry.node().as_table());
    rule->second.insert("match", toml::array{pattern});
  });
  toml::array rules;
  for (auto& [place, rule] : placed) rules.push_back(std::move(rule));
  std::ostringstream json;
  json << toml::json_formatter(rules);
  return json.str();
}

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

void ReadNode(const Setting& table, Config& config) {
  table.Read({
      {"name", [&](auto& value) { config.name = value.Text(); }},
      {"group", [&](auto& value) { config.group = value.Group(); }},
      {"pool", [&](auto& value) { config.pool = value.Count(0, 256); }},
      {"first_id", [&](auto& value) { config.first_id = value.Count(1 << 16, UINT32_MAX); }},
      {"id_ranges", [&](auto& value) { config.id_ranges = value.Count(2, 65534); }},
      {"agent_depth", [&](auto& value) { config.agent_depth = value.Count(0, 32); }},
      {"tool_timeout", [&](auto& value) { config.tool_timeout = value.Seconds(); }},
      {"git_timeout", [&](auto& value) { config.git_timeout = value.Seconds(); }},
      {"git_push_limit", [&](auto& value) { config.git_push_limit = value.Size(); }},
  });
  if (config.first_id + uint64_t{config.id_ranges} * jail::kIdsPerSandbox >= UINT32_MAX) {
    table.Refuse("asks for ids beyond 2^32. Lower first_id or id_ranges.");
  }
}

void ReadSandboxDefaults(const Setting& table, Config& config) {
  table.Read({
      {"memory", [&](auto& value) { config.memory = value.Size(); }},
      {"cpus", [&](auto& value) { config.cpus = value.Cpus(); }},
      {"pids", [&](auto& value) { config.pids = value.Count(kLeastPids, kMostPids); }},
      {"disk", [&](auto& value) { config.disk = value.Size(); }},
  });
  table.ForEach([&](auto& key, auto&) { config.sandbox_keys.insert(key); });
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
  });
  if (secret.env.empty() == secret.file.empty()) table.Refuse("needs either env or file.");
}

std::string KnownSecret(const Setting& place, const std::string& key, const Config& config) {
  if (config.secrets.contains(key)) return key;
  place.Refuse("names the secret " + Quoted(key) + ". Add [secrets." + Shortened(key) + "].");
}

std::string ReadHeader(const std::string& name, const Setting& value) {
  const auto fits = [](unsigned char c) { return isalnum(c) || c == '-' || c == '_'; };
  if (name.empty() || !std::ranges::all_of(name, fits)) value.Refuse("is not a header's name.");
  if (std::ranges::any_of(value.Text(), [](unsigned char c) { return iscntrl(c); })) {
    value.Refuse("must be one line of text.");
  }
  return value.Text();
}

std::string ReadSecretHeader(const std::string& name, const Setting& value, const Config& config) {
  std::string text = ReadHeader(name, value);
  size_t open = text.find('{');
  do {
    const size_t close = text.find('}', open);
    if (close == std::string::npos) value.Refuse("must name a secret, as in \"Bearer {KEY}\".");
    KnownSecret(value, text.substr(open + 1, close - open - 1), config);
    open = text.find('{', close);
  } while (open != std::string::npos);
  return text;
}

void ReadMcp(const std::string& name, const Setting& table, Config& config) {
  const std::string id = rpc::ParseUuid(name).value_or("");
  if (id.empty()) table.Refuse("must be named by a uuid, such as one that uuidgen prints.");
  if (config.mcp.contains(id)) table.Refuse("is there twice.");
  McpConfig& mcp = config.mcp[id];
  const auto each = [](auto& into, auto read) {
    return [&into, read](const Setting& entries) {
      entries.ForEach([&](auto& key, auto& value) { into[key] = read(key, value); });
    };
  };
  table.Read({
      {"timeout", [&](auto& value) { mcp.timeout = value.Seconds(); }},
      {"url",
       [&](auto& value) {
         mcp.url = value.Text();
         if (mcp.url.starts_with("http://") || mcp.url.starts_with("https://")) return;
         value.Refuse("must start with http:// or https://.");
       }},
      {"headers", each(mcp.headers, ReadHeader)},
      {"secret_headers",
       each(mcp.secret_headers,
            [&](auto& key, auto& value) { return ReadSecretHeader(key, value, config); })},
      {"command", [&](auto& value) { mcp.command = value.Texts(); }},
      {"env", each(mcp.env, [](auto&, auto& value) { return value.Text(); })},
      {"mounts", each(mcp.mounts, [](auto&, auto& value) { return fs::absolute(value.Path()); })},
      {"secrets",
       [&](auto& value) {
         for (auto& key : value.Texts()) mcp.secrets.push_back(KnownSecret(value, key, config));
       }},
  });
  if (mcp.url.empty() == mcp.command.empty()) {
    table.Refuse("needs either url or command, and not both.");
  }
  if (mcp.url.empty() ? mcp.headers.size() + mcp.secret_headers.size() > 0
                      : mcp.env.size() + mcp.secrets.size() + mcp.mounts.size() > 0) {
    table.Refuse(
        "mixes keys: url takes headers and secret_headers, and command takes env, "
        "secrets and mounts.");
  }
}

void ReadPackages(const Setting& table, Config& config) {
  Setting::Keys packages;
  for (const char* name : kPackages) {
    packages[name] = [&config, name](const Setting& package) {
      package.Read({{"enabled", [&](auto& value) {
                       if (!value.Flag()) config.packages_off.insert(name);
                     }}});
    };
  }
  table.Read(packages);
}

toml::table Parse(const fs::path& path) {
  try {
    return toml::parse(ReadOperatorFile(path));
  } catch (const toml::parse_error& error) {
    Fail(path.string() + ":" + std::to_string(error.source().begin.line) + ": " +
         std::string(error.description()));
  }
}

}  // namespace

std::string ReadOperatorFile(const fs::path& path) {
  const Fd file = Open(path, O_RDONLY | O_NONBLOCK);
  struct stat status;
  Check(fstat(file, &status), "examine", path.native());
  if (!S_ISREG(status.st_mode) || status.st_size > kLargestFile) {
    Fail(path.string() + " is not a regular file of at most 16 MiB");
  }
  const std::string text = ReadFile(PathOf(file));
  return text.substr(text.starts_with("\ufeff") ? 3 : 0);
}

std::string ReadCredential(const std::string& table, const std::string& noun,
                           const std::string& variable, const fs::path& file) {
  std::string secret;
  if (!file.empty()) {
    secret = ReadOperatorFile(file);
  } else if (variable.empty()) {
    return "";
  } else if (const char* value = getenv(variable.c_str())) {
    secret = value;
  } else {
    Fail(table + " needs a " + noun + ", and " + variable +
         " is not set in the node's environment. Run `splox-node shutdown`, then repeat the "
         "command with that variable set; or set " +
         (noun == "key" ? "api_key" : noun) + "_file in the config.");
  }
  constexpr char kSpace[] = " \t\r\n";
  secret.erase(0, secret.find_first_not_of(kSpace));
  secret.erase(secret.find_last_not_of(kSpace) + 1);
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (secret.empty() || !std::ranges::all_of(secret, is_plain)) {
    Fail("the " + noun + " of " + table + " is empty, or is more than one word of ASCII");
  }
  return secret;
}

Config LoadConfig(fs::path path) {
  utsname machine;
  uname(&machine);
  if (path.empty() && fs::exists(kDefaultPath)) path = kDefaultPath;
  Config config{.path = path, .name = machine.nodename, .providers = kPredefinedProviders};
  if (path.empty()) return config;

  const auto read_providers = [](std::map<std::string, ProviderConfig>& providers) {
    return [&providers](const Setting& table) {
      table.ForEach([&](auto& name, auto& entry) { ReadProvider(entry, providers[name]); });
    };
  };
  const auto read_remotes = [&config](const Setting& table) {
    table.ForEach([&](auto& name, auto& entry) { ReadRemote(entry, config.remotes[name]); });
  };
  const toml::table root = Parse(path);
  std::optional<Setting> mcp;  // Read last, as it names secrets.
  Setting(root, "", path)
      .Read({
          {"node", [&](auto& table) { ReadNode(table, config); }},
          {"sandbox", [&](auto& table) { ReadSandboxDefaults(table, config); }},
          {"providers", read_providers(config.providers)},
          {"endpoints", read_providers(config.endpoints)},
          {"models", [&](auto& table) { config.model_rules = ReadModelRules(table); }},
          {"remotes", read_remotes},
          {"mcp", [&](auto& table) { mcp.emplace(table); }},
          {"packages", [&](auto& table) { ReadPackages(table, config); }},
          {"secrets",
           [&](auto& table) {
             table.ForEach([&](auto& key, auto& entry) { ReadSecret(key, entry, config); });
           }},
      });
  if (mcp) mcp->ForEach([&](auto& name, auto& entry) { ReadMcp(name, entry, config); });
  return config;
}

}  // namespace splox

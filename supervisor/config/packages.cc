#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/config_advice.h"
#include "base/errors.h"
#include "base/json_text.h"
#include "base/wording.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> kSettingTypes = {"text", "texts",   "number", "flag",
                                                "url",  "address", "secret", "provider"};
constexpr std::string_view kKeysOfEveryPackage[] = {"enabled", "image", "timeout", "allow"};

// A [settings.NAME] of package.toml.
struct Declared {
  std::string type;
  std::vector<std::string> choices;
};

network::Rule HostOfUrl(const Setting& place, const std::string& url) {
  const bool is_secure = url.starts_with("https://");
  const size_t start = url.find("//") + 2;
  const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
  try {
    if (!is_secure && !url.starts_with("http://")) Fail("it has no scheme");
    network::Rule host = network::Rule::Parse(authority);
    if (host.name.starts_with('*')) Fail("it names many");
    if (host.port == 0) host.port = is_secure ? 443 : 80;
    return host;
  } catch (...) {
    place.Refuse("needs a URL of the form http[s]://HOST[:PORT][/PATH], without credentials.");
  }
}

void ReadPackageProvider(const std::string& name, const Setting& value, const Config& config,
                         PackageValues& values) {
  auto known = config.providers;
  known.insert(config.endpoints.begin(), config.endpoints.end());
  std::erase_if(known, [](const auto& entry) { return entry.second.api == "script"; });
  const ProviderConfig& provider = values.providers[name] = known.at(value.OneOf(KeysOf(known)));
  values.hosts[name] = HostOfUrl(value, provider.base_url);
}

void ReadPackageValue(const std::string& name, const Declared& declared, const Setting& value,
                      const Config& config, PackageValues& values) {
  const std::string& type = declared.type;
  if (type == "secret") value.Refuse("cannot be given for a secret.");
  if (type == "provider") return ReadPackageProvider(name, value, config, values);
  Json json;
  if (type == "text")
    json = declared.choices.empty() ? value.Text() : value.OneOf(declared.choices);
  if (type == "texts") json = value.Texts();
  if (type == "flag") json = value.Flag();
  if (type == "number") {
    if (!value.node().is_number()) value.Refuse("must be a number.");
    json = value.node().is_integer() ? Json(value.node().value_or(int64_t{0}))
                                     : Json(value.node().value_or(0.0));
  }
  if (type == "url") {
    values.hosts[name] = HostOfUrl(value, value.Text());
    json = value.Text().substr(0, value.Text().find_last_not_of('/') + 1);
  }
  if (type == "address") {
    network::Rule& host = values.hosts[name] = {};
    kj::runCatchingExceptions([&] { host = network::Rule::Parse(value.Text()); });
    if (host.port == 0 || host.name.starts_with('*')) value.Refuse("must be \"HOST:PORT\".");
    json = {{"host", host.Host()}, {"port", host.port}};
  }
  values.plain[name] = Dump(json);
}

std::string KeyOfSetting(const std::string& name, const Declared& declared) {
  return declared.type == "secret" ? name + "_env or " + name + "_file" : name;
}

using Declarations = std::map<std::string, Declared>;

void ReadDeclarations(const Setting& settings, const Config& config, PackageConfig& package,
                      Declarations& all) {
  std::map<std::string, std::string> helps;
  settings.ForEach([&](const std::string& name, const Setting& table) {
    if (std::ranges::count(kKeysOfEveryPackage, name) > 0)
      table.Refuse("is a key of every package.");
    Declared& declared = all[name];
    PackageConfig::Need need{{name}};
    bool required = false;
    std::optional<Setting> fallback;
    table.Read({
        {"type", [&](auto& value) { declared.type = value.OneOf(kSettingTypes); }},
        {"help", [&](auto& value) { helps[name] = " (" + value.Text() + ")"; }},
        {"default", [&](auto& value) { fallback.emplace(value); }},
        {"choices", [&](auto& value) { declared.choices = value.Texts(); }},
        {"required", [&](auto& value) { required = value.Flag(); }},
        {"needed_by", [&](auto& value) { need.tools = value.Texts(); }},
        {"or",
         [&](auto& value) {
           need.settings.push_back(value.Text());
           if (!settings.node().as_table()->contains(value.Text()))
             value.Refuse("names no setting.");
         }},
    });
    if (declared.type.empty()) table.Refuse("needs type, one of " + Join(kSettingTypes) + ".");
    if (fallback) ReadPackageValue(name, declared, *fallback, config, package.defaults);
    if (required) need.tools.clear();
    std::ranges::sort(need.settings);
    const bool is_new = std::ranges::none_of(package.needs, [&](const auto& other) {
      return other.settings == need.settings && other.tools == need.tools;
    });
    if (is_new && (required || !need.tools.empty())) package.needs.push_back(need);
  });
  for (PackageConfig::Need& need : package.needs) {
    for (const std::string& name : need.settings) {
      need.description += (need.description.empty() ? "" : " or else ") +
                          KeyOfSetting(name, all[name]) + helps[name];
    }
  }
}

Declarations ReadManifest(PackageConfig& package, const Config& config) {
  const fs::path path = package.folder / "package.toml";
  Declarations declared;
  if (!fs::exists(path)) return declared;
  const toml::table root = ParseToml(path);
  Setting(root, "", path)
      .Read({
          {"runs",
           [&](auto& value) {
             package.in_sandbox = value.OneOf({"service", "sandbox"}) == "sandbox";
           }},
          {"timeout", [&](auto& value) { package.timeout = value.Seconds(); }},
          {"network", [&](auto& value) { package.has_network = value.Flag(); }},
          {"hosts", [&](auto& value) { package.hosts = value.Rules(); }},
          {"settings", [&](auto& table) { ReadDeclarations(table, config, package, declared); }},
      });
  if (package.in_sandbox && !declared.empty()) {
    Fail(path.string() + ": a package that runs in the agent's sandbox can have no settings.");
  }
  package.values = package.defaults;
  return declared;
}

void ReadPackage(const Setting& table, const Declarations& all, const Config& config,
                 PackageConfig& package) {
  PackageValues& values = package.values;
  Setting::Keys keys{{"enabled", [&](auto& value) { package.enabled = value.Flag(); }},
                     {"timeout", [&](auto& value) { package.timeout = value.Seconds(); }}};
  if (!package.in_sandbox) {
    keys["image"] = [&](auto& value) { package.image = value.Text(); };
    keys["allow"] = [&](auto& value) { values.allow = value.Rules(); };
  }
  for (const auto& entry : all) {
    const std::string& name = entry.first;
    if (entry.second.type == "secret") {
      keys[name + "_env"] = [&](auto& value) { values.secrets[name].env = value.Text(); };
      keys[name + "_file"] = [&](auto& value) { values.secrets[name].file = value.Path(); };
    } else {
      keys[name] = [&](auto& value) {
        ReadPackageValue(name, entry.second, value, config, values);
      };
    }
  }
  table.Read(keys);
  for (const auto& [name, secret] : values.secrets) {
    if (secret.env.empty() || secret.file.empty()) continue;
    table.Refuse(kj::str("has both ", name, "_env and ", name, "_file. Keep one.").cStr());
  }
}

void FindPackages(const fs::path& directory, bool built_in, Config& config) {
  std::error_code error;
  const fs::directory_iterator entries(directory, error);
  if (error) Fail("cannot read the packages in " + directory.string() + ": " + error.message());
  for (const fs::path& folder : entries) {
    const std::string key = folder.filename();
    if (key.starts_with('.') || key.starts_with('_') || !fs::is_directory(folder)) continue;
    const auto fits = [](unsigned char c) { return isalnum(c) || c == '_'; };
    if (isdigit(key[0]) || !std::ranges::all_of(key, fits)) {
      Fail(folder.string() +
           " cannot be imported as a package. Name it with ASCII letters, digits and \"_\".");
    }
    if (!config.packages.emplace(key, PackageConfig{key, folder, built_in}).second) {
      Fail(folder.string() + " has the name of one of the node's own packages. Rename it.");
    }
  }
}

}  // namespace

void ReadPackages(const std::optional<Setting>& table, Config& config) {
  FindPackages(fs::read_symlink("/proc/self/exe").parent_path() / "share/packages", true, config);
  if (!config.packages_dir.empty()) FindPackages(config.packages_dir, false, config);
  Setting::Keys keys;
  for (auto& [key, package] : config.packages) {
    keys[key] = [&config, &package = package, declared = ReadManifest(package, config)](auto& own) {
      ReadPackage(own, declared, config, package);
    };
  }
  if (table) table->Read(keys);
}

std::string PackageConfig::WhyAbsent(const std::string& tool) const {
  const std::string table = "[packages." + key + "]";
  if (!enabled)
    return "it is turned off on this node, by " + table +
           " in the config, which `splox-node reload` reads again.";
  const auto is_set = [this](const std::string& name) {
    return values.plain.contains(name) || values.secrets.contains(name) ||
           values.providers.contains(name);
  };
  std::string missing;
  for (const Need& need : needs) {
    const bool applies = need.tools.empty() || std::ranges::count(need.tools, tool) > 0;
    if (!applies || std::ranges::any_of(need.settings, is_set)) continue;
    missing += (missing.empty() ? "" : "; ") + need.description;
  }
  if (missing.empty()) return "";
  if (withheld_from.empty()) {
    return "it is not set up on this node. In the config, " + table + " needs " + missing + "." +
           kReloadAdvice;
  }
  return "this tenant does not have it. The operator can set up " + table +
         ", and grant it with packages in [clients." + withheld_from + "]." + kReloadAdvice;
}

}  // namespace splox

#include "supervisor/sandboxes/spec/harness_defaults.h"

#include <algorithm>
#include <cmath>

#include "base/names.h"
#include "rpc/sandbox_toml.h"
#include "supervisor/config/git_address.h"
#include "supervisor/config/setting.h"
#include "supervisor/sandboxes/commands/environment.h"

namespace splox {
namespace {

constexpr size_t kMostReportedMistakes = 20;

// toml++ recurses once for each part of a dotted key, without a limit.
constexpr ptrdiff_t kMostDots = 2000;

const std::map<std::string, std::string> kOptionsOfAccess = {
    {"allow", "--allow"},  {"debugging", "--debugging"}, {"memory_scope", "--memory-scope"},
    {"mount", "--mount"},  {"mounts", "--mount"},        {"net", "--net"},
    {"network", "--net"},  {"secret", "--secret"},       {"secrets", "--secret"},
    {"volumes", "--mount"}};

toml::table ParseDefaults(const std::string& text) {
  const std::string name = sandbox_toml::kName;
  if (text.size() > sandbox_toml::kMostBytes) Fail(sandbox_toml::kUnfit);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    Fail(name + ": it is UTF-16. Save it as UTF-8.");
  if (std::ranges::count(text, '.') > kMostDots) Fail(name + ": it has more than 2,000 dots.");
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    Fail(name + ":" + std::to_string(error.source().begin.line) + ": " +
         std::string(error.description()));
  }
}

// Goes on after a mistake, so that `harness check` can report them all.
class DefaultsReader {
 public:
  Defaulted Read(const toml::table& root) {
    const std::filesystem::path path = sandbox_toml::kName;
    const Setting::Keys keys = Keys();
    Each(Setting(root, "", path), [&](const std::string& key, const Setting& value) {
      const auto access = kOptionsOfAccess.find(key);
      if (access == kOptionsOfAccess.end()) return value.ReadAs(key, keys);
      value.Refuse("would grant access, which a harness cannot do. Give " + access->second +
                   " on the command line.");
    });
    std::string report;
    for (size_t count = 0; const auto& [line, mistake] : mistakes_) {
      if (++count <= kMostReportedMistakes) report += (report.empty() ? "" : "\n") + mistake;
    }
    if (!report.empty()) Fail(report);
    return file_;
  }

 private:
  void Each(const Setting& table,
            const std::function<void(const std::string&, const Setting&)>& read) {
    table.ForEach([&](const std::string& key, const Setting& value) {
      try {
        read(key, value);
      } catch (...) {
        std::string mistake = CurrentFailure();
        std::ranges::replace(mistake, '\n', ' ');
        mistakes_.emplace(value.node().source().begin.line, std::move(mistake));
      }
    });
  }

  Setting::Keys Keys() {
    Spec& spec = file_.spec;
    return {
        {"image", [&](const Setting& value) { spec.image = value.Text(); }},
        {"memory", [&](const Setting& value) { spec.limits.memory_bytes = value.Size(); }},
        {"cpus", [&](const Setting& value) { spec.limits.cpus = value.Cpus(); }},
        {"pids",
         [&](const Setting& value) { spec.limits.pids = value.Count(kLeastPids, kMostPids); }},
        {"disk", [&](const Setting& value) { spec.disk_bytes = value.Size(); }},
        {"idle", [this](const Setting& value) { ReadIdle(value); }},
        {"keep", [this](const Setting& value) { ReadKeep(value); }},
        {"env", [this](const Setting& table) { ReadEnv(table); }},
    };
  }

  void ReadIdle(const Setting& value) {
    const double seconds = file_.spec.idle_seconds = value.Seconds();
    if (seconds < 0.1 || !std::isfinite(seconds))
      value.Refuse("must be a time of at least 0.1 seconds.");
  }

  void ReadKeep(const Setting& value) {
    file_.keep = value.Text();
    try {
      CheckName("sandbox", file_.keep);
    } catch (...) {
      value.Refuse("cannot be used: " + CurrentFailure());
    }
  }

  void ReadEnv(const Setting& table) {
    Each(table, [this](const std::string& name, const Setting& value) {
      const auto text = value.node().value_exact<std::string>();
      if (!text) value.Refuse("must be text in quotes.");
      if (const auto problem = FindProblem(Variables{{name, *text}}))
        value.Refuse("cannot be used: " + *problem + ".");
      file_.spec.env[name] = *text;
    });
  }

  Defaulted file_;
  std::multimap<uint32_t, std::string> mistakes_;  // By line.
};

// A remote or a ref that cannot be had is left for the clone to explain.
kj::Promise<std::string> FetchDefaults(git::Mirrors& mirrors, const Grants& grants,
                                       const GitSource& source) {
  const std::string url = git::NormalAddress(source.url);
  const auto remote = git::FindRemote(grants.config, grants.tenant.empty() ? url : "", url);
  if (!remote) return std::string();
  return mirrors.Open(*remote).FetchSandboxToml(source.ref);
}

void RequireImage(const ImageStore& images, const std::string& image) {
  try {
    images.IdOf(image);
  } catch (...) {
    Fail("the harness's sandbox.toml names an image, which --image can replace: " +
         CurrentFailure());
  }
}

}  // namespace

Task<Defaulted> HarnessDefaults::FillIn(std::string tenant, Spec asked, std::string text) {
  const Grants& grants = tenants_.GrantsOf(tenant);
  if (!asked.harness_git.url.empty())
    text = co_await FetchDefaults(mirrors_, grants, asked.harness_git);
  Defaulted file = DefaultsReader().Read(ParseDefaults(text));
  const Spec& given = file.spec;
  if (asked.image.empty() && !given.image.empty()) {
    asked.image = given.image;
    if (grants.HasImage(given.image)) RequireImage(images_, given.image);
  }
  const auto fill = [](auto& value, auto otherwise) {
    if (value == 0) value = otherwise;
  };
  fill(asked.limits.memory_bytes, given.limits.memory_bytes);
  fill(asked.limits.cpus, given.limits.cpus);
  fill(asked.limits.pids, given.limits.pids);
  fill(asked.disk_bytes, given.disk_bytes);
  fill(asked.idle_seconds, given.idle_seconds);
  asked.env.insert(given.env.begin(), given.env.end());
  file.spec = std::move(asked);
  co_return file;
}

}  // namespace splox

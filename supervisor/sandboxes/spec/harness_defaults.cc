#include "supervisor/sandboxes/spec/harness_defaults.h"

#include <algorithm>

#include "base/names.h"
#include "rpc/sandbox_toml.h"
#include "supervisor/config/git_address.h"
#include "supervisor/config/setting.h"
#include "supervisor/sandboxes/spec/fields.h"

namespace splox {
namespace {

constexpr size_t kMostReportedMistakes = 20;

// toml++ recurses once for each part of a dotted key, so a very long key would overflow the stack.
constexpr ptrdiff_t kMostDots = 2000;

// Any key without a row in the table of fields is refused. For these, the refusal names the option.
const std::map<std::string, std::string> kOptionsOfAccess = {
    {"allow", "--allow"},   {"debugging", "--debugging"}, {"memory_scope", "--memory-scope"},
    {"mount", "--mount"},   {"mounts", "--mount"},        {"net", "--net"},
    {"network", "--net"},   {"secret", "--secret"},       {"secrets", "--secret"},
    {"nested", "--nested"}, {"volume", "--volume"},       {"volumes", "--volume"}};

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

// Reads sandbox.toml. It continues after a mistake, so that `harness check` can report them all.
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
    Setting::Keys keys = {{"keep", [this](const Setting& value) { ReadKeep(value); }}};
    for (const SpecField& field : AllSpecFields()) {
      if (field.toml.name == nullptr) continue;
      keys[field.toml.name] = [this, &field](const Setting& value) {
        ReadField(field.toml, value);
      };
    }
    return keys;
  }

  void ReadField(const TomlKey& key, const Setting& value) {
    if (key.read != nullptr) return key.read(value, file_.spec);
    Each(value, [&](const std::string& name, const Setting& entry) {
      key.read_entry(name, entry, file_.spec);
    });
  }

  void ReadKeep(const Setting& value) {
    file_.keep = value.Text();
    try {
      CheckName("sandbox", file_.keep);
    } catch (...) {
      value.Refuse("cannot be used: " + CurrentFailure());
    }
  }

  Defaulted file_;
  std::multimap<uint32_t, std::string> mistakes_;  // By line.
};

// Returns no text if the remote or the ref is unavailable. The clone that follows reports why.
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
  const std::string& image = file.spec.image = images_.NameFor(file.spec.image, grants);
  if (asked.image.empty() && !image.empty() && grants.HasImage(image)) RequireImage(images_, image);
  file.spec = MergeSpecs(file.spec, asked);
  co_return file;
}

}  // namespace splox

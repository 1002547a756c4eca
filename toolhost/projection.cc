#include "toolhost/projection.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/descriptors.h"
#include "base/wording.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/ripgrep.h"
#include "jail/protocol/sudo_places.h"
#include "toolhost/ripgrep_copy.h"

namespace splox::toolhost {
namespace {

namespace fs = std::filesystem;

constexpr char kAgentHelpers[] = "agents";  // This folder is plain Python, not a package of tools.
constexpr char kCatalog[] = "catalog.json";

void MakePublicDirectory(const fs::path& path) {
  fs::create_directories(path);
  Check(chmod(path.c_str(), 0755), "set the mode of", path.native());
}

template <typename Keeps>
void KeepOnly(const fs::path& directory, Keeps keeps) {
  MakePublicDirectory(directory);
  for (const fs::path& path : fs::directory_iterator(directory)) {
    if (!keeps(path.filename())) fs::remove_all(path);
  }
}

void Mirror(const fs::path& from, const fs::path& to) {
  KeepOnly(to, [&](const fs::path& name) { return fs::exists(from / name); });
  for (const fs::path& path : fs::directory_iterator(from)) {
    if (path.filename().native().starts_with('.')) continue;
    if (fs::is_directory(path)) {
      Mirror(path, to / path.filename());
    } else {
      const std::string bytes = ReadFile(path);
      ReplacePublicFile(to / path.filename(), bytes);
      if (bytes.starts_with("#!")) fs::permissions(to / path.filename(), fs::perms(0755));
    }
  }
}

// A new file would not reach the sandboxes that have the old one mounted, and would take away the
// mounts that cover it. Spaces fill up a shorter text, so that the file is JSON at each step.
void RewriteCatalog(const fs::path& path, const std::string& text) {
  const std::optional<std::string> had = TryReadFile(path);
  if (!had) return ReplacePublicFile(path, text);
  if (*had == text) return;
  std::string padded = text;
  padded.resize(std::max(text.size(), had->size()), ' ');
  const Fd file = Open(path, O_WRONLY);
  if (!WriteAll(file, padded) || ftruncate(file, static_cast<off_t>(text.size())) < 0)
    FailWithErrno("write", path.native());
}

std::string HomeOf(const jail::LaunchSpec& spec) {
  return spec.has_login() ? spec.login().home() : jail::kHome;
}

}  // namespace

void ReplacePublicFile(const fs::path& path, const std::string& bytes) {
  if (TryReadFile(path) == bytes) return;
  const fs::path draft = path.parent_path() / ".draft";
  const Fd file = Open(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (fchmod(file, 0644) < 0 || !WriteAll(file, bytes)) FailWithErrno("write", path.native());
  fs::rename(draft, path);
}

Tool ParseTool(std::string_view text) {
  const Json entry = ParseJson(text);
  return {.name = entry.at("name"),
          .description = entry.at("description"),
          .schema_text = std::string(MemberText(text, "input_schema")),
          .schema = std::make_shared<const Json>(entry.at("input_schema")),
          .native = entry.value("native", false),
          .function = entry.value("function", "")};
}

Projection::Projection(const fs::path& share, const fs::path& directory)
    : share_(share), mounted_(directory / "mounted") {
  const std::string packages = ReadFile(share / "packages.json");
  for (const std::string_view text : ElementTexts(packages)) {
    Add(ParseJson(MemberText(text, "key")), text);
  }
  MakePublicDirectory(mounted_);
  for (const char* part : {"python", "skills"}) Mirror(share / part, mounted_ / part);
  const fs::path ripgrep = mounted_ / fs::path(jail::kRipgrepDirectory).filename();
  MakePublicDirectory(ripgrep);
  CopyRipgrep(ripgrep);
  const fs::path programs = mounted_ / fs::path(jail::kSudoDirectory).filename();
  MakePublicDirectory(programs);
  CopyIfChanged(share.parent_path() / "splox-jail", programs / "sudo");
}

void Projection::Add(const std::string& key, std::string_view described) {
  const Json entry = ParseJson(described);
  if (key == kAgentHelpers) Fail("tools.agents is the node's own. Rename the package.");
  const Package package{entry.at("name"), entry.value("files", Json::object())};
  for (const auto& [name, text] : package.files) {
    if (name.starts_with('.') || name.find('/') != std::string::npos) Fail("it names " + name);
  }
  std::vector<Tool> tools;
  for (const std::string_view text : ElementTexts(MemberText(described, "tools"))) {
    Tool& tool = tools.emplace_back(ParseTool(text));
    tool.package = key;
    tool.native &= package.files.empty();
    if (const std::string_view brief = MemberText(text, "brief");
        !brief.empty() && package.files.empty()) {
      tool.brief = std::make_shared<const BriefTool>(BriefTool{
          ParseJson(MemberText(brief, "description")), std::string(MemberText(brief, "schema")),
          std::string(MemberText(brief, "schema_without_target"))});
    }
    if (const Tool* twin = Find(tool.name); twin != nullptr && twin->package != key) {
      Fail("the package " + twin->package + " has a tool " + tool.name + " too. Rename it.");
    }
  }
  Remove(key);
  tools_.insert(tools_.end(), tools.begin(), tools.end());
  packages_[key] = package;
}

void Projection::Remove(const std::string& key) {
  std::erase_if(tools_, [&key](const Tool& tool) { return tool.package == key; });
  packages_.erase(key);
}

std::vector<std::string> Projection::keys() const { return KeysOf(packages_); }

void Projection::ShowCode(const std::string& key, const fs::path& folder) {
  MakePublicDirectory(mounted_ / "packages");
  Mirror(folder, mounted_ / "packages" / key);
}

void Projection::Publish(const std::set<std::string>& keys, const WhyAbsent& why_absent,
                         const std::vector<std::string>& models) {
  const auto is_there = [&](const std::string& key) {
    return keys.contains(key) && why_absent(key, "").empty();
  };
  KeepOnly(mounted_ / "packages", is_there);
  KeepOnly(mounted_ / "absent",
           [&](const auto& key) { return keys.contains(key) && !is_there(key); });
  KeepOnly(mounted_ / "tools", [&](const auto& name) {
    return name == kCatalog || name == kAgentHelpers || is_there(name);
  });
  Mirror(share_ / "tools" / kAgentHelpers, mounted_ / "tools" / kAgentHelpers);
  for (const std::string& key : keys) {
    if (!is_there(key)) {
      ReplacePublicFile(mounted_ / "absent" / key, why_absent(key, ""));
    } else if (packages_.contains(key)) {
      PublishPackage(key, why_absent);
    }
  }
  ReplacePublicFile(mounted_ / "tools/__init__.py", ReadFile(share_ / "tools/__init__.py"));
  catalog_ = Catalog(why_absent, {}, models);
  RewriteCatalog(mounted_ / "tools" / kCatalog, catalog_);
}

// An unavailable tool keeps its stub, so that a caller is told what is missing.
void Projection::PublishPackage(const std::string& key, const WhyAbsent& why_absent) const {
  const fs::path folder = mounted_ / "tools" / key;
  const auto& files = packages_.at(key).files;
  if (files.empty()) {
    Mirror(share_ / "tools" / key, folder);
  } else {
    KeepOnly(folder, [&](const std::string& name) { return files.contains(name); });
    for (const auto& [name, text] : files) ReplacePublicFile(folder / name, text);
  }
  std::string absent;
  for (const Tool& tool : tools_) {
    if (tool.package != key || why_absent(key, tool.name).empty()) continue;
    absent += (absent.empty() ? "\nNot set up on this node: `" : ", `") + tool.name + "`";
  }
  if (absent.empty()) return;
  ReplacePublicFile(folder / "INDEX.md", ReadFile(folder / "INDEX.md") + absent + ".\n");
}

std::string Projection::Catalog(const WhyAbsent& why_absent, const std::set<std::string>& secrets,
                                const std::vector<std::string>& models) const {
  Json servers = Json::array();
  for (const auto& [key, package] : packages_) {
    Json names = Json::array();
    for (const Tool& tool : tools_) {
      if (tool.package == key && why_absent(key, tool.name).empty()) names.push_back(tool.name);
    }
    if (!names.empty())
      servers.push_back({{"key", key}, {"name", package.title}, {"tools", names}});
  }
  return Json{{"servers", servers}, {"env_secrets", secrets}, {"models", models}}.dump(2) + "\n";
}

void Projection::Describe(jail::LaunchSpec& spec) const {
  jail::HostMount& runtime = *spec.add_mounts();
  runtime.set_source(mounted_);
  runtime.set_target("/run/splox");
  jail::HostMount& tools = *spec.add_mounts();
  tools.set_source(mounted_ / "tools");
  tools.set_target(HomeOf(spec) + "/tools");
}

void Projection::DescribeOwnCatalog(const std::string& audience, const std::string& text,
                                    jail::LaunchSpec& spec) const {
  jail::HostMount& catalog = *spec.add_mounts();
  catalog.set_source(WriteOwnCatalog(audience, text));
  catalog.set_target(HomeOf(spec) + "/tools/" + kCatalog);
}

fs::path Projection::WriteOwnCatalog(const std::string& audience, const std::string& text) const {
  fs::path file =
      mounted_.parent_path() / ("catalog-" + std::to_string(std::hash<std::string>()(audience)));
  RewriteCatalog(file, text);
  return file;
}

const Tool* Projection::Find(std::string_view name) const {
  const auto found = std::ranges::find(tools_, name, &Tool::name);
  return found == tools_.end() ? nullptr : &*found;
}

}  // namespace splox::toolhost

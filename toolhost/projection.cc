#include "toolhost/projection.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "jail/descriptors.h"
#include "jail/layout.h"
#include "jail/ripgrep.h"
#include "toolhost/ripgrep_copy.h"

namespace splox::toolhost {
namespace {

namespace fs = std::filesystem;

constexpr char kCatalog[] = "catalog.json";

void MakePublicDirectory(const fs::path& path) {
  fs::create_directories(path);
  Check(chmod(path.c_str(), 0755), "set the mode of", path.native());
}

void Mirror(const fs::path& from, const fs::path& to) {
  MakePublicDirectory(to);
  for (const fs::path& path : fs::directory_iterator(to)) {
    if (path.filename() != kCatalog && !fs::exists(from / path.filename())) fs::remove_all(path);
  }
  for (const fs::path& path : fs::directory_iterator(from)) {
    if (fs::is_directory(path)) {
      Mirror(path, to / path.filename());
    } else {
      ReplacePublicFile(to / path.filename(), ReadFile(path));
    }
  }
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
          .function = entry.value("function", "")};
}

Projection::Projection(const fs::path& share, const fs::path& directory, const Options& options)
    : mounted_(directory / "mounted") {
  Json servers = Json::array();
  const std::string packages = ReadFile(share / "packages.json");
  for (const std::string_view text : ElementTexts(packages)) {
    const Json package = ParseJson(text);
    if (options.packages_off.contains(package.at("key"))) continue;
    Json names = Json::array();
    for (const std::string_view entry : ElementTexts(MemberText(text, "tools"))) {
      tools_.push_back(ParseTool(entry));
      tools_.back().package = package.at("key");
      names.push_back(tools_.back().name);
    }
    servers.push_back({{"key", package.at("key")}, {"name", package.at("name")}, {"tools", names}});
  }
  MakePublicDirectory(mounted_);
  for (const char* part : {"python", "skills", "tools"}) Mirror(share / part, mounted_ / part);
  for (const std::string& package : options.packages_off)
    fs::remove_all(mounted_ / "tools" / package);
  const fs::path ripgrep = mounted_ / fs::path(jail::kRipgrepDirectory).filename();
  MakePublicDirectory(ripgrep);
  CopyRipgrep(ripgrep);
  const Json catalog{
      {"servers", servers}, {"env_secrets", Json::array()}, {"models", options.models}};
  catalog_ = catalog.dump(2) + "\n";
  ReplacePublicFile(mounted_ / "tools" / kCatalog, catalog_);
}

void Projection::Describe(const std::set<std::string>& secrets, jail::LaunchSpec& spec) const {
  jail::HostMount& runtime = *spec.add_mounts();
  runtime.set_source(mounted_);
  runtime.set_target("/run/splox");
  jail::HostMount& tools = *spec.add_mounts();
  tools.set_source(mounted_ / "tools");
  tools.set_target(std::string(jail::kHome) + "/tools");
  if (secrets.empty()) return;

  Json own = ParseJson(catalog_);
  own["env_secrets"] = secrets;
  const std::string text = own.dump(2) + "\n";
  const fs::path file =
      mounted_.parent_path() / ("catalog-" + std::to_string(std::hash<std::string>()(text)));
  ReplacePublicFile(file, text);
  jail::HostMount& catalog = *spec.add_mounts();
  catalog.set_source(file);
  catalog.set_target(tools.target() + "/" + kCatalog);
}

const Tool* Projection::Find(std::string_view name) const {
  const auto found = std::ranges::find(tools_, name, &Tool::name);
  return found == tools_.end() ? nullptr : &*found;
}

}  // namespace splox::toolhost

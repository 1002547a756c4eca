#include "supervisor/tools/packages.h"

#include "base/json_text.h"
#include "base/log.h"

namespace splox {

Task<void> Packages::LoadOperators() {
  catalog_.FollowConfig();
  const std::map<std::string, PackageConfig> packages = config_.packages;
  for (const auto& entry : packages) {
    const PackageConfig& package = entry.second;
    if (!package.built_in && package.WhyAbsent("").empty()) co_await LoadOne(package);
  }
  catalog_.Publish();
}

Task<void> Packages::LoadOne(PackageConfig package) {
  try {
    const auto service = std::make_shared<Service>(loop_, sandboxes_, package, nullptr);
    const ToolResult described = co_await service->Describe();
    if (!described.ok()) Fail(described.text);
    catalog_.AddPackage(package.key, described.text);
  } catch (...) {
    const std::string why = ValidText(CurrentFailure());
    catalog_.NoteBroken(package.key, why);
    log::Warning("cannot load the package ", package.folder.native(), ": ", why);
  }
}

Task<ToolResult> Packages::Call(Run& run, const Tool& tool, std::string arguments,
                                double timeout_seconds) {
  // A reload may have taken the package away while the call waited for a hook or an approval.
  const std::string why = catalog_.WhyAbsent(run.sandbox().tenant(), tool.package, tool.name);
  if (!why.empty()) Fail(tool.name + " cannot be called: " + why);
  const PackageConfig& package = run.sandbox().grants().config.packages.at(tool.package);
  std::shared_ptr<Service>& service = run.services[tool.package];
  if (!service || service->package() != package)
    service = std::make_shared<Service>(loop_, sandboxes_, package, &run);
  if (timeout_seconds == 0) timeout_seconds = package.timeout;
  if (timeout_seconds == 0) timeout_seconds = config_.tool_timeout;
  return service->Call(tool.name, std::move(arguments), timeout_seconds);
}

}  // namespace splox

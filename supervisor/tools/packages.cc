#include "supervisor/tools/packages.h"

#include "base/json_text.h"
#include "base/log.h"

namespace splox {

Task<void> Packages::LoadOperators() {
  if (config_.packages_dir.empty()) co_return;
  for (const auto& entry : config_.packages) {
    const PackageConfig& package = entry.second;
    if (!package.built_in && package.WhyAbsent("").empty()) co_await LoadOne(package);
  }
  catalog_.Publish();
}

Task<void> Packages::LoadOne(const PackageConfig& package) {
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
  const PackageConfig& package = run.sandbox().grants().config.packages.at(tool.package);
  std::shared_ptr<Service>& service = run.services[tool.package];
  if (!service) service = std::make_shared<Service>(loop_, sandboxes_, package, &run);
  if (timeout_seconds == 0) timeout_seconds = package.timeout;
  if (timeout_seconds == 0) timeout_seconds = config_.tool_timeout;
  return service->Call(tool.name, std::move(arguments), timeout_seconds);
}

}  // namespace splox

#include "supervisor/runs/service.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/log.h"
#include "jail/protocol/layout.h"
#include "supervisor/sandboxes/commands/environment.h"

namespace splox {
namespace {

constexpr double kServiceIdleSeconds = 60;
constexpr double kImportSeconds = 20;

}  // namespace

Task<ToolResult> Service::Describe() {
  return Ask(toolhost::PackageRequest{Folder()}.Encode(), kImportSeconds);
}

Task<ToolResult> Service::Call(std::string tool, std::string arguments, double timeout_seconds) {
  std::string request =
      toolhost::PackageCallRequest{Folder(), tool, arguments, ReadSettings(tool)}.Encode();
  const auto self = shared_from_this();
  ToolResult result = co_await Ask(std::move(request), timeout_seconds);
  result.text = result.ok() ? credentials_.RedactJson(std::move(result.text), JsonPlace::kText)
                            : credentials_.Redact(std::move(result.text));
  co_return result;
}

std::string Service::Folder() const {
  if (is_in_callers()) return toolhost::Projection::PlaceOfCode(key());
  return jail::kHome + ("/packages/" + key());
}

std::string Service::ReadSettings(const std::string& tool) {
  const PackageValues& values = package_.values;
  const std::string table = "[packages." + key() + "]";
  std::string settings = "{}";
  for (const auto& [name, json] : values.plain)
    settings = WithMember(std::move(settings), name, json);
  for (const auto& [name, secret] : values.secrets) {
    const std::string value = ReadSecretValue(table, secret);
    credentials_.Learn(name, value);
    settings = WithMember(std::move(settings), name, EncodeJsonString(value));
  }
  for (const auto& [name, provider] : values.providers) {
    // A key that is missing must not keep the package's other tools from working.
    std::string api_key;
    try {
      api_key = ReadCredential("the provider of " + table, "key", provider.api_key_env,
                               provider.api_key_file);
    } catch (...) {
      const auto needs = [&, &name = name](const PackageConfig::Need& need) {
        return std::ranges::count(need.settings, name) > 0 &&
               (need.tools.empty() || std::ranges::count(need.tools, tool) > 0);
      };
      if (std::ranges::any_of(package_.needs, needs)) throw;
    }
    credentials_.Learn(name, api_key);
    const std::string url =
        provider.base_url.substr(0, provider.base_url.find_last_not_of('/') + 1);
    const Json json{{"api", provider.api}, {"base_url", url}, {"api_key", api_key}};
    settings = WithMember(std::move(settings), name, Dump(json));
  }
  return settings;
}

std::shared_ptr<Sandbox> Service::MakeSandbox() const {
  Spec spec{.image = package_.image, .mounts = {{package_.folder, Folder()}}};
  if (run_ == nullptr || !package_.has_network) {
    return sandboxes_.Make(std::move(spec), std::nullopt);
  }
  network::ServiceAccess access{key(), run_->sandbox().weak_from_this(), package_.hosts,
                                package_.values.allow};
  for (const auto& [name, host] : package_.values.hosts) access.hosts.push_back(host);
  return sandboxes_.Make(std::move(spec), std::move(access));
}

Task<ToolResult> Service::Ask(std::string request, double timeout_seconds) {
  const auto self = shared_from_this();
  if (++calls_ == 1 && sandbox_ && own_sandbox() == nullptr) Stop();
  expiry_ = nullptr;
  KJ_DEFER(if (--calls_ == 0) {
    expiry_ = loop_.After(kServiceIdleSeconds).then([this] { Stop(); }).eagerlyEvaluate(nullptr);
  });
  if (!is_in_callers()) {
    if (!sandbox_) sandbox_ = MakeSandbox();
    co_await sandbox_->Start();
  }
  if (!host_) {
    Sandbox& place = is_in_callers() ? run_->sandbox() : *sandbox_;
    host_ = std::make_shared<toolhost::ToolHost>(place.jail(), place.environment().Entries(),
                                                 is_in_callers() ? run_->token() : "");
  }
  const std::shared_ptr<toolhost::ToolHost> host = host_;
  co_return co_await host->Ask(std::move(request), timeout_seconds,
                               toolhost::ToolHost::OnCancel::kRestart);
}

void Service::Stop() {
  host_ = nullptr;
  if (sandbox_) loop_.Detach(std::exchange(sandbox_, nullptr)->Remove());
}

}  // namespace splox

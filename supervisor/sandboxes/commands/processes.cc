#include "supervisor/sandboxes/commands/processes.h"

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "supervisor/sandboxes/commands/worker_call.h"

namespace splox {

constexpr double kProcessCallSeconds = 30;

Task<void> StartServices(Sandbox& sandbox) {
  Json services = Json::object();
  for (const auto& [name, service] : sandbox.spec().services) {
    services[name] = {{"command", service.command},
                      {"cwd", service.cwd},
                      {"env", service.env},
                      {"user", service.user}};
  }
  const Json arguments{{"services", services}};
  auto asked = CallInWorker(sandbox.jail(), sandbox.environment().Entries(), kProcessCallSeconds,
                            "start_services", arguments, std::vector<Fd>());
  const ToolResult result = co_await asked;
  if (!result.ok())
    log::Warning("cannot start the services of sandbox ", sandbox.name(), ": ", result.text);
}

Task<bool> HasOwnProcesses(jail::Jail& jail) {
  const Json arguments = Json::object();
  auto asked = CallInWorker(jail, std::vector<std::string>(), kProcessCallSeconds, "has_processes",
                            arguments, std::vector<Fd>());
  const ToolResult result = co_await asked;
  co_return !result.ok() || result.text != "false";
}

}  // namespace splox

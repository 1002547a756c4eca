#include "supervisor/sandboxes/commands/processes.h"

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "supervisor/sandboxes/commands/worker_call.h"

namespace splox {
namespace {

constexpr double kProcessCallSeconds = 5;

// Returns the tool's result, or its error's message.
Task<std::string> AskAboutProcesses(jail::Jail& jail, const char* tool) {
  const Json arguments = Json::object();
  auto asked = CallInWorker(jail, std::vector<std::string>(), kProcessCallSeconds, tool, arguments,
                            std::vector<Fd>());
  const ToolResult result = co_await asked;
  co_return result.text;
}

}  // namespace

Task<void> StartServices(Sandbox& sandbox) {
  Json services = Json::object();
  for (const auto& [name, service] : sandbox.spec().services) {
    services[name] = {{"command", service.command},
                      {"cwd", service.cwd},
                      {"env", service.env},
                      {"user", service.user}};
  }
  const Json arguments{{"services", services}};
  auto asked = CallInWorker(sandbox.jail(), sandbox.environment().Entries(),
                            sandbox.grants().config.tool_timeout, "start_services", arguments,
                            std::vector<Fd>());
  const ToolResult result = co_await asked;
  if (!result.ok())
    log::Warning("cannot start the services of sandbox ", sandbox.name(), ": ", result.text);
}

Task<bool> HasOwnProcesses(jail::Jail& jail) {
  const std::string answer = co_await AskAboutProcesses(jail, "has_processes");
  co_return answer != "false";
}

Task<bool> HasServices(jail::Jail& jail) {
  const std::string answer = co_await AskAboutProcesses(jail, "has_services");
  co_return answer == "true";
}

}  // namespace splox

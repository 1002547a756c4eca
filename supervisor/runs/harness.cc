#include "supervisor/runs/harness.h"

#include <nlohmann/json.hpp>

namespace splox {

Task<std::string> AskHarness(Run& run, std::string request) {
  if (run.tool_host() == nullptr) Fail("this sandbox has no harness, and so no agents");
  const double timeout = run.config().tool_timeout;
  ToolResult reply = co_await run.tool_host()->Ask(std::move(request), timeout);
  if (!reply.ok()) Fail(run.Outgoing(std::move(reply.text)));
  co_return run.OutgoingJson(std::move(reply.text), JsonPlace::kDeclaration);
}

std::string AgentRequest(const std::string& program, const std::string& name,
                         const std::string& overrides, const std::string& asked) {
  if (!asked.empty()) CheckJson(asked);
  if (!overrides.empty() && !ParseJson(overrides).is_object()) {
    Fail("overrides are a JSON object of agent()'s keywords.");
  }
  return toolhost::AgentRequest{program, name, asked, overrides}.Encode();
}

}  // namespace splox

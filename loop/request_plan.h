// What one request gives the model: the run's own prompt, messages and tools, as context.build has
// edited or replaced them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loop/agent.h"
#include "loop/json.h"

namespace splox::loop {

struct RequestPlan {
  std::string model;  // Empty unless the hook names one.
  std::string system;
  std::string settings;
  std::optional<std::vector<Message>> messages;  // If set, these replace the window.
  std::optional<Toolbox> tools;                  // If set, these replace the agent's tools.
  bool offers_tools = true;
};

// `edit` is the value of the hook's answer, or null. Throws if it names a tool that the agent
// lacks.
RequestPlan PlanRequest(const Agent& agent, const Toolbox& toolbox,
                        const std::vector<Message>& window, const Json& edit);

// What hooks can read of the agent: the parts of the default request, and its skills and schema.
std::string DescribeForHooks(const Agent& agent, const Toolbox& toolbox);

}  // namespace splox::loop

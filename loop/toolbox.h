// The tools offered to a model, and the check of its calls against them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "loop/message.h"

namespace splox::loop {

struct Tool {
  std::string name;
  std::string description;
  std::string input_schema;
  bool is_agent = false;
};

// Returns `name` if every provider accepts it, and otherwise a stable substitute that they accept.
std::string PortableName(std::string_view name);

class Toolbox {
 public:
  Toolbox() = default;
  explicit Toolbox(std::vector<Tool> tools) : tools_(std::move(tools)) {}

  // Both throw if the name is taken.
  void CheckFree(const std::string& name) const;
  void Add(Tool tool);

  // Removes the `excluded` tools, and adds `notes` to the descriptions of others. A name that
  // matches no tool is ignored.
  void Customize(const std::set<std::string>& excluded,
                 const std::map<std::string, std::string>& notes);

  bool IsAgent(const Call& call) const;

  const std::vector<Tool>& tools() const { return tools_; }

  // Prepares a new reply's calls for storing and replaying: each gets a unique id, its tool's real
  // name, and a JSON object as arguments. Returns an entry for each call, which holds a refusal if
  // the call must not run.
  std::vector<std::optional<ToolResult>> Admit(Message& reply) const;

 private:
  std::optional<ToolResult> ResolveName(Call& call) const;

  std::vector<Tool> tools_;
};

}  // namespace splox::loop

#include "loop/toolbox.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "base/ascii.h"
#include "base/random.h"
#include "base/tool_names.h"
#include "loop/json.h"

namespace splox::loop {
namespace {

std::string Hex(uint32_t number) {
  char digits[9];
  snprintf(digits, sizeof digits, "%08x", number);
  return digits;
}

// FNV-1a. A substitute name must be the same in every build, because providers' caches outlive
// builds.
uint32_t Hash(std::string_view text) {
  uint32_t hash = 2166136261;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 16777619;
  return hash;
}

std::string NewCallId() { return "call_" + RandomId(8); }

std::optional<ToolResult> NormalizeArguments(Call& call, Message::Finish finish) {
  const std::string written = std::exchange(call.arguments, "{}");
  const bool blank = IsBlank(written);
  if (blank && finish == Message::Finish::kComplete) return std::nullopt;

  std::string why = "are JSON, but not an object";
  try {
    if (const Json arguments = ParseJson(written); arguments.is_object()) {
      call.arguments = DumpJson(arguments);
      return std::nullopt;
    }
  } catch (const JsonError& error) {
    why = std::string("are not valid JSON (") + error.what() + ")";
  }
  std::string advice = "Call it again with one complete JSON object.";
  if (finish == Message::Finish::kTokenLimit) {
    why = "were cut off by the limit on output tokens";
    advice = "Do the work in smaller calls.";
  } else if (finish == Message::Finish::kFiltered) {
    why = "were cut off by the provider's content filter";
  }
  return ToolResult{.error_kind = "invalid_arguments",
                    .error_message = "The call was not run: its arguments " + why +
                                     ", and appear here as {}. " + advice};
}

}  // namespace

std::string PortableName(std::string_view name) {
  std::string portable(name);
  std::ranges::replace_if(
      portable, [](unsigned char c) { return !std::isalnum(c) && c != '-'; }, '_');
  if (!std::isalpha(portable[0]) && portable[0] != '_') portable.insert(0, "_");
  if (portable == name && name.size() <= kLongestToolName) return portable;
  const std::string suffix = "_" + Hex(Hash(name));
  return portable.substr(0, kLongestToolName - suffix.size()) + suffix;
}

void Toolbox::CheckFree(const std::string& name) const {
  if (std::ranges::count(tools_, name, &Tool::name) > 0) {
    throw std::runtime_error("two of the agent's tools, sub-agents or MCP tools are called \"" +
                             name + "\". Rename one, or leave it out with a # after its source.");
  }
}

void Toolbox::Add(Tool tool) {
  CheckFree(tool.name);
  tools_.push_back(std::move(tool));
}

void Toolbox::Customize(const std::set<std::string>& excluded,
                        const std::map<std::string, std::string>& notes) {
  std::erase_if(tools_, [&](const Tool& tool) { return excluded.contains(tool.name); });
  for (Tool& tool : tools_) {
    const auto note = notes.find(tool.name);
    if (note == notes.end() || note->second.empty()) continue;
    tool.description += (tool.description.empty() ? "" : "\n\n") + note->second;
  }
}

bool Toolbox::IsAgent(const Call& call) const {
  const auto tool = std::ranges::find(tools_, call.name, &Tool::name);
  return tool != tools_.end() && tool->is_agent;
}

std::vector<std::optional<ToolResult>> Toolbox::Admit(Message& reply) const {
  std::vector<std::optional<ToolResult>> refusals;
  std::set<std::string> ids;
  for (Call& call : reply.calls) {
    if (call.id.empty() || !ids.insert(call.id).second) call.id = NewCallId();
    const auto bad_arguments = NormalizeArguments(call, reply.finish);
    const auto bad_name = ResolveName(call);
    refusals.push_back(bad_name ? bad_name : bad_arguments);
  }
  return refusals;
}

std::optional<ToolResult> Toolbox::ResolveName(Call& call) const {
  std::string offered;
  for (const Tool& tool : tools_) {
    const std::string portable = PortableName(tool.name);
    if (call.name == tool.name || call.name == portable) {
      call.name = tool.name;
      return std::nullopt;
    }
    offered += (offered.empty() ? "" : ", ") + portable;
  }
  return ToolResult{.error_kind = "unknown_tool",
                    .error_message = "This agent has no tool \"" + call.name + "\". " +
                                     (offered.empty() ? "Answer without tools."
                                                      : "Its tools are: " + offered + ".")};
}

}  // namespace splox::loop

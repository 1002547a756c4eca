// The names under which a model is offered tools and sub-agents.
#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace splox {

inline constexpr size_t kLongestToolName = 64;  // Model providers refuse a longer one.

// The tool that calls the sub-agent `agent`: its words in lower case, joined with "_". The result
// is empty if `agent` has no ASCII letter or digit. A sandbox cannot call this function, so
// Declaration.tool_name() repeats it in Python, and tests/loop/test_sub_agents.py compares the two.
inline std::string SubAgentToolName(std::string_view agent) {
  std::string name;
  for (const unsigned char c : agent) {
    const bool parts_words = c == ' ' || c == '-' || c == '.' || c == '_';
    if (parts_words && !name.empty() && name.back() != '_') name += '_';
    if (std::isalnum(c)) name += static_cast<char>(std::tolower(c));
  }
  if (name.ends_with('_')) name.pop_back();
  if (!name.empty() && std::isdigit(name[0])) name.insert(0, "tool_");
  return name.substr(0, kLongestToolName);
}

}  // namespace splox

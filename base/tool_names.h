// The names under which a model is offered tools and sub-agents.
#pragma once

#include <string>
#include <string_view>

namespace splox {

inline constexpr size_t kLongestToolName = 64;  // Model providers refuse a longer one.

// The tool that calls the sub-agent `agent`: its words in lower case, joined with "_". The result
// is empty if `agent` has no ASCII letter or digit.
std::string SubAgentToolName(std::string_view agent);

}  // namespace splox

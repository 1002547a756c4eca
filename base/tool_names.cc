#include "base/tool_names.h"

#include <regex>

#include "base/ascii.h"

namespace splox {
namespace {

// Patterns and their replacements, applied in order. Python applies the same table. No pattern has
// a repetition, which would let a long name overflow the stack of std::regex.
constexpr std::pair<const char*, const char*> kToolNameSteps[] = {
    {"[^A-Za-z0-9 ._-]", ""}, {"[ .-]", "_"}, {"_(?=_)", ""}, {"^_|_$", ""},
    {"^(?=[0-9])", "tool_"},
};

}  // namespace

std::string SubAgentToolName(std::string_view agent) {
  std::string name(agent);
  for (const auto& [pattern, replacement] : kToolNameSteps)
    name = std::regex_replace(name, std::regex(pattern), replacement);
  return Lowercase(name.substr(0, kLongestToolName));
}

}  // namespace splox

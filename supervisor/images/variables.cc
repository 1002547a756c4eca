#include "supervisor/images/variables.h"

#include "base/wording.h"

namespace splox {
namespace {

constexpr size_t kLongestVariable = 128 * 1024 - 2;  // The kernel's limit.

}  // namespace

Variables VariablesOf(const images::Image& image) {
  Variables variables;
  for (const std::string& entry : image.env()) {
    const size_t equals = entry.find('=');
    if (equals != std::string::npos) variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  if (image.on_host()) variables.emplace("SHELL", "/bin/bash");  // Saves bash a lookup.
  for (const char* name : {"HOME", "USER", "LOGNAME"}) variables.erase(name);
  if (const auto path = variables.find("PYTHONPATH"); path != variables.end()) {
    path->second.insert(0, std::string(kNodesPythonPath) + ":");
  }
  return variables;
}

std::optional<std::string> FindProblem(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    const auto problem = [&name = name](const char* text) {
      return "the variable " + Quoted(name) + text;
    };
    if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
      return problem(" needs a name that is not empty and has no \"=\" or NUL");
    }
    if (value.find('\0') != std::string::npos) return problem(" holds a NUL");
    if (name.size() + value.size() > kLongestVariable) return problem(" is longer than 128 KiB");
  }
  return std::nullopt;
}

}  // namespace splox

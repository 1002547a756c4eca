#include "supervisor/sandboxes/commands/environment.h"

#include "base/wording.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/sudo_places.h"

namespace splox {
namespace {

constexpr size_t kLongestVariable = 128 * 1024 - 2;  // The kernel's limit.

#define SPLOX_SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

const Variables kForUser = {{"HOME", jail::kHome},
                            {"USER", "user"},
                            {"LOGNAME", "user"},
                            {"PATH", SPLOX_SYSTEM_PATH ":/home/user/.local/bin"}};

const Variables kForRoot = {
    {"HOME", "/root"}, {"USER", "root"}, {"LOGNAME", "root"}, {"PATH", SPLOX_SYSTEM_PATH}};

const Variables kForAll = {
    {"LANG", "C.UTF-8"},
    {"TERM", "dumb"},
    {"PYTHONPATH", "/run/splox/python"},
    {"PYTHONUNBUFFERED", "1"},  // What a script printed before its time-out is kept.
};

// Nobody is there to page, edit or type a password.
const Variables kForUnattended = {
    {"PAGER", "cat"},       {"GIT_PAGER", "cat"},         {"EDITOR", "true"},
    {"GIT_EDITOR", "true"}, {"GIT_TERMINAL_PROMPT", "0"}, {"DEBIAN_FRONTEND", "noninteractive"},
    {"PIP_NO_INPUT", "1"},
};

}  // namespace

std::vector<std::string> Environment(bool root, const Variables& sandbox, const Variables& command,
                                     bool attended) {
  std::map<std::string_view, std::string_view> merged;
  for (const Variables* layer : {&command, &sandbox, root ? &kForRoot : &kForUser, &kForAll}) {
    merged.insert(layer->begin(), layer->end());
  }
  if (!attended) merged.insert(kForUnattended.begin(), kForUnattended.end());
  // Whatever PATH the image or the spec gives, the node's sudo comes first.
  const std::string path = std::string(jail::kSudoDirectory).append(":").append(merged["PATH"]);
  if (!command.contains("PATH")) merged["PATH"] = path;
  std::vector<std::string> entries;
  entries.reserve(merged.size());
  for (const auto& [name, value] : merged)
    entries.push_back(std::string(name).append("=").append(value));
  return entries;
}

Variables VariablesOf(const images::Image& image) {
  Variables variables;
  for (const std::string& entry : image.env()) {
    const size_t equals = entry.find('=');
    if (equals != std::string::npos) variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  if (image.on_host()) variables.emplace("SHELL", "/bin/bash");  // Or each bash looks it up.
  for (const char* name : {"HOME", "USER", "LOGNAME"}) variables.erase(name);
  if (const auto path = variables.find("PYTHONPATH"); path != variables.end()) {
    path->second.insert(0, kForAll.at("PYTHONPATH") + ":");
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

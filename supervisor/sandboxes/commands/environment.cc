#include "supervisor/sandboxes/commands/environment.h"

#include "jail/protocol/layout.h"
#include "jail/protocol/sudo_places.h"

namespace splox {
namespace {

Variables VariablesOfLogin(const jail::Login& login) {
  if (login.name.empty()) return {{"PATH", kSystemPath}};
  return {{"HOME", login.home},
          {"USER", login.name},
          {"LOGNAME", login.name},
          {"PATH", kSystemPath + (login.uid == 0 ? "" : ":" + login.home + "/.local/bin")}};
}

const Variables kForAll = {
    {"LANG", "C.UTF-8"},
    {"TERM", "dumb"},
    {"PYTHONPATH", kNodesPythonPath},
    {"PYTHONUNBUFFERED", "1"},  // What a script printed before its time-out is kept.
};

// Nobody is there to page, edit or type a password.
const Variables kForUnattended = {
    {"PAGER", "cat"},       {"GIT_PAGER", "cat"},         {"EDITOR", "true"},
    {"GIT_EDITOR", "true"}, {"GIT_TERMINAL_PROMPT", "0"}, {"DEBIAN_FRONTEND", "noninteractive"},
    {"PIP_NO_INPUT", "1"},
};

}  // namespace

std::vector<std::string> Environment(const jail::Login& login, const Variables& sandbox,
                                     const Variables& command, bool attended) {
  std::map<std::string_view, std::string_view> merged;
  const Variables of_login = VariablesOfLogin(login);
  for (const Variables* layer : {&command, &sandbox, &of_login, &kForAll}) {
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

}  // namespace splox

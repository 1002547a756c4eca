#include "supervisor/sandboxes/commands/environment.h"

#include "jail/protocol/layout.h"
#include "jail/protocol/sudo_places.h"

namespace splox {
namespace {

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

}  // namespace splox

#include "supervisor/sandboxes/commands/sandbox_environment.h"

#include "base/log.h"
#include "jail/protocol/layout.h"
#include "supervisor/sandboxes/commands/environment.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

Variables SandboxEnvironment::PlainVariables() const {
  Variables all = sandbox_.spec().env;
  all.merge(sandbox_.link().Settings());
  all.merge(VariablesOf(images_.Get(sandbox_.spec().image_id)));
  return all;
}

const Variables& SandboxEnvironment::variables() {
  if (variables_) return *variables_;
  const network::Link& link = sandbox_.link();
  Variables all = PlainVariables();
  if (sandbox_.spec().has_harness()) all.emplace("SPLOX_HARNESS_DIR", jail::InHome("harness"));
  for (const std::string& key : sandbox_.spec().secrets) {
    // A secret that the config has lost refuses a start, but a running sandbox goes on without it.
    if (sandbox_.has_processes() && !sandbox_.grants().config.secrets.contains(key)) continue;
    all[key] = sandbox_.grants().ReadSecret(key);
    if (!link.HostsOf(key).empty()) all[key] = link.PlaceholderOf(key);
  }
  return variables_.emplace(std::move(all));
}

bool SandboxEnvironment::ReadAgain() {
  std::optional<Variables> had = std::exchange(variables_, std::nullopt);
  if (!had || !sandbox_.has_processes()) return true;
  try {
    return variables() != *had;
  } catch (...) {
    log::Warning("sandbox ", sandbox_.name(), " keeps its earlier secrets: ", CurrentFailure());
  }
  // Even so, a value that has been removed or hidden goes.
  for (const std::string& key : sandbox_.spec().secrets) {
    if (!sandbox_.grants().config.secrets.contains(key)) had->erase(key);
    if (!sandbox_.link().HostsOf(key).empty()) (*had)[key] = sandbox_.link().PlaceholderOf(key);
  }
  variables_ = std::move(had);
  return true;
}

jail::Exec SandboxEnvironment::PrepareCommand(bool root, const std::string& cwd,
                                              const Variables& own, bool attended) {
  jail::Exec exec;
  exec.set_root(root);
  exec.set_cwd(jail::InHome(cwd));
  for (std::string& entry : Environment(root, variables(), own, attended))
    exec.add_env(std::move(entry));
  return exec;
}

}  // namespace splox

#include "supervisor/sandboxes/commands/sandbox_environment.h"

#include "base/host_root.h"
#include "base/log.h"
#include "jail/protocol/tools_version.h"
#include "supervisor/sandboxes/commands/environment.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {
namespace {

// Without these, package managers try again for minutes before they report that they are offline.
// pip names the cause only when it tries again.
const Variables kWithoutNetwork = {
    {"npm_config_fetch_retries", "0"}, {"PIP_RETRIES", "1"}, {"CARGO_NET_RETRY", "0"}};

}  // namespace

Variables SandboxEnvironment::PlainVariables() const {
  Variables all = sandbox_.spec().env;
  all.merge(sandbox_.link().Settings());
  all.merge(VariablesOf(images_.Get(sandbox_.spec().image_id)));
  if (sandbox_.spec().network.is_none()) all.insert(kWithoutNetwork.begin(), kWithoutNetwork.end());
  return all;
}

const Variables& SandboxEnvironment::variables() {
  if (variables_) return *variables_;
  const network::Link& link = sandbox_.link();
  Variables all = PlainVariables();
  if (sandbox_.spec().has_harness())
    all.emplace("SPLOX_HARNESS_DIR", sandbox_.spec().login.Absolute("~/harness"));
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

std::string SandboxEnvironment::AccountFor(const std::string& user) const {
  if (sandbox_.spec().is_bare) return !IsHostRoot() ? "" : user.empty() ? "root" : user;
  if (user.empty() || user == "root" || user == sandbox_.spec().login.name) return "";
  const jail::Jail* jail = sandbox_.jail_if_any();
  if (jail == nullptr || jail->facts().tools_version() >= jail::kVersionWithAccounts) return user;
  Fail(
      "this sandbox was started by an older node, and has only `user` and root. Stop and start "
      "it.");
}

std::vector<std::string> SandboxEnvironment::Entries(const std::string& user, const Variables& own,
                                                     bool attended) {
  if (sandbox_.spec().is_bare) {
    Variables all = own;
    all.merge(sandbox_.link().Settings());
    all.emplace("PATH", kSystemPath);
    if (!IsHostRoot()) all.emplace("HOME", "/root");
    std::vector<std::string> entries;
    for (const auto& [name, value] : all) entries.push_back(name + "=" += value);
    return entries;
  }
  const jail::Login login =
      AccountFor(user).empty() ? sandbox_.spec().login.Or(user == "root") : jail::Login{.name = ""};
  return Environment(login, variables(), own, attended);
}

jail::Exec SandboxEnvironment::PrepareCommand(const std::string& user, const std::string& cwd,
                                              const Variables& own, bool attended) {
  jail::Exec exec;
  exec.set_root(user == "root" && !sandbox_.spec().is_bare);
  exec.set_account(AccountFor(user));
  exec.set_cwd(sandbox_.spec().login.Absolute(cwd));
  for (std::string& entry : Entries(user, own, attended)) exec.add_env(std::move(entry));
  return exec;
}

}  // namespace splox

#include "supervisor/main/reloader.h"

#include "base/log.h"
#include "base/wording.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/sandboxes/withdrawn_grants.h"

namespace splox {
namespace {

// The config is in force by then, so a part that is slow to follow only delays the answer this
// long.
constexpr double kSettleSeconds = 30;

// A step that fails after the config has changed must not keep the other steps from being taken.
kj::Promise<void> WarnIfFails(kj::Promise<void> step) {
  return step.catch_([](kj::Exception&& failure) {
    log::Warning("a part of the new config is not in force yet: ", failure.getDescription());
  });
}

}  // namespace

kj::Promise<ConfigChanges> Reloader::Reload(std::string client) {
  auto begin = [this, client = std::move(client)] { return DoReload(client).Promise(); };
  auto done = last_.then(std::move(begin)).fork();
  last_ = done.addBranch().ignoreResult().eagerlyEvaluate([](kj::Exception&&) {});
  return done.addBranch();
}

Task<ConfigChanges> Reloader::DoReload(std::string client) {
  Draft draft = co_await Read();
  const ConfigChanges changes = draft.read.changes;
  auto settled = Apply(draft);
  Report(client, changes);
  // An operator's packages may have changed in their own folder.
  if (changes.any_applies() || !config_.packages_dir.empty()) {
    co_await WarnIfFails(RefreshTools());
  }
  co_await node_.loop.Within(kSettleSeconds, kj::mv(settled));
  co_return changes;
}

// Does all that can refuse a config, and changes nothing.
Task<Reloader::Draft> Reloader::Read() {
  auto read = [running = config_, serves_http = gateway != nullptr] {
    Draft draft{ReloadConfig(running)};
    if (serves_http) draft.keys = HttpGateway::ReadKeys(draft.read.config);
    return draft;
  };
  Draft draft;
  try {
    draft = co_await node_.loop.ComputeOnThread<Draft>(std::move(read));
  } catch (...) {
    const std::string why = CurrentFailure() + "\nThe node goes on with the config that it had.";
    log::Error("cannot reload: ", why);
    Fail(why);
  }
  if (node_.admission.closing()) FailForNow("the node is shutting down");
  co_return draft;
}

// This never suspends, so no call sees a mix of both configs. The result resolves once the
// sandboxes and the gateway have followed.
kj::Promise<void> Reloader::Apply(Draft& draft) {
  const Config before = std::exchange(config_, std::move(draft.read.config));
  node_.tenants.Reload();
  kj::Vector<kj::Promise<void>> steps;
  const auto take = [&](auto step) { steps.add(WarnIfFails(kj::evalNow(std::move(step)))); };
  take([&] { return ApplyGrantsToLive(config_, node_.tenants, node_.store, node_.sandboxes); });
  for (const SandboxPtr& sandbox : node_.sandboxes.List()) {
    if (!sandbox->spec().secrets.empty()) take([&] { return sandbox->ReloadSecrets(before); });
  }
  if (gateway != nullptr) take([&] { return gateway->UseKeys(std::move(draft.keys)); });
  take([&]() -> kj::Promise<void> {
    relays_.CloseChanged();
    node_.actors.CheckTenants(before);
    return kj::READY_NOW;
  });
  auto settled = kj::joinPromises(steps.releaseAsArray()).fork();
  node_.loop.Detach(settled.addBranch());
  return settled.addBranch();
}

Task<void> Reloader::RefreshTools() {
  co_await packages_.LoadOperators();
  node_.sandboxes.RebuildStocks();
  for (const SandboxPtr& sandbox : node_.sandboxes.List()) {
    if (sandbox->has_processes()) node_.catalog.Refresh(sandbox->tenant(), sandbox->spec().secrets);
  }
}

void Reloader::Report(const std::string& client, const ConfigChanges& changes) {
  const std::pair<const char*, const std::vector<std::string>&> lists[] = {
      {"added", changes.added},
      {"changed", changes.changed},
      {"removed", changes.removed},
      {"need_restart", changes.need_restart}};
  AuditEntry entry(client, "reload");
  std::string summary;
  for (const auto& [name, keys] : lists) {
    if (keys.empty()) continue;
    entry.Add(name, Join(keys));
    summary.append("; ").append(name).append(": ").append(Join(keys));
  }
  log::Info("has reloaded its config", summary);
  entry.WriteTo(node_.audit);
  node_.events.AddAboutNode("reloaded");
}

}  // namespace splox

// The methods of Sandbox that change its spec after it has been made.
#include <algorithm>

#include "supervisor/sandboxes/commands/processes.h"
#include "supervisor/sandboxes/sandbox.h"
#include "supervisor/sandboxes/spec/change.h"
#include "supervisor/store/past_grants.h"

namespace splox {

kj::Promise<void> Sandbox::ChangeNetwork(std::function<NetworkSpec(const NetworkSpec&)> change) {
  return turns_.Run(
      [this, change = std::move(change)] { return DoChangeNetwork(change(spec_.network)); });
}

kj::Promise<void> Sandbox::Regrant(const Spec& granted) {
  spec_.debugging = granted.debugging;
  spec_.nested = granted.nested;
  if (granted.network == spec_.network) return kj::READY_NOW;
  if (granted.network.kind != spec_.network.kind) tool_host_.Discard();
  spec_.network = granted.network;
  environment_.Forget();
  link_.AnnounceChange();
  return InTurn(&Sandbox::DoRearrangeNetwork);
}

kj::Promise<void> Sandbox::ReloadSecrets(const Config& before) {
  if (environment_.ReadAgain()) tool_host_.Discard();
  const auto has_moved = [&](const std::string& key) {
    const auto had = before.secrets.find(key);
    return link_.HostsOf(key) !=
           (had == before.secrets.end() ? network::Rules() : had->second.hosts);
  };
  if (std::ranges::none_of(spec_.secrets, has_moved)) return kj::READY_NOW;
  link_.AnnounceChange();
  return InTurn(&Sandbox::DoRearrangeNetwork);
}

Task<void> Sandbox::DoRearrangeNetwork() {
  freezer_.WakeIfFrozen();
  tool_host_.installer().ForgetFailure();
  if (has_processes()) co_await link_.Arrange(*jail_);
}

Task<void> Sandbox::DoChangeNetwork(NetworkSpec network) {
  if (state_.removed()) state_.RefuseAsNotRunning(name());
  if (network.is_routed() && !spec_.network.is_routed()) network::Router::RequireSupport();
  freezer_.WakeIfFrozen();
  const NetworkSpec asked = network;
  std::swap(spec_.network, network);
  std::string failure;
  try {
    if (has_processes()) co_await link_.Arrange(*jail_);
  } catch (...) {
    failure = CurrentFailure();
    if (spec_.network == asked) spec_.network = network;  // A reload may have narrowed it since.
  }
  environment_.Forget();
  tool_host_.installer().ForgetFailure();
  if (spec_.network.kind != network.kind) tool_host_.Discard();
  if (failure.empty()) {
    recorder_.RecordSpec();
    if (!tenant().empty()) ForgetLostNetwork(parts_.store.database(), id());
    if (!identity_.ephemeral) co_await parts_.store.database().Sync(parts_.loop);
    co_return;
  }
  if (has_processes()) co_await link_.Arrange(*jail_);
  Fail(failure);
}

kj::Promise<std::vector<std::string>> Sandbox::Update(std::function<Spec(const Spec&)> change) {
  const auto pending = std::make_shared<std::vector<std::string>>();
  auto work = [this, change = std::move(change), pending] {
    return DoUpdate(change(spec_), *pending);
  };
  return disk_.Use(std::move(work)).then([pending] { return *pending; });
}

// The steps that can fail come first, and each leaves the spec true to the sandbox.
Task<void> Sandbox::DoUpdate(Spec spec, std::vector<std::string>& pending) {
  if (spec.login != spec_.login)
    Fail("a sandbox keeps its working directory. Give --workdir to `sandbox fork` instead.");
  freezer_.WakeIfFrozen();
  const Spec before = spec_;
  if (spec.limits != before.limits) {
    if (has_processes()) {
      auto jail = kj::addRef(*jail_);
      co_await jail->ChangeLimits(spec.limits);
    }
    spec_.limits = spec.limits;
    recorder_.RecordSpec();
  }
  if (spec.network != before.network) co_await DoChangeNetwork(spec.network);
  // A reload may have withdrawn a grant meanwhile.
  spec.network = spec_.network;
  if (spec_.nested != before.nested) spec.nested = spec_.nested;
  if (spec_.debugging != before.debugging) spec.debugging = spec_.debugging;
  spec_ = std::move(spec);
  environment_.Forget();
  if (spec_.env != before.env || spec_.secrets != before.secrets) tool_host_.Discard();
  recorder_.RecordSpec();
  co_await parts_.store.database().Sync(parts_.loop);
  recorder_.Announce("updated");
  if (spec_.secrets != before.secrets) co_await DoRearrangeNetwork();
  if (!has_processes()) co_return;
  idle_.Stop();
  if (state_.is_running()) idle_.Start(*jail_, spec_.idle_seconds);
  bool has_restarted = false;
  if (spec_.disk_bytes != before.disk_bytes) has_restarted = co_await RestartIfUnused();
  if (!has_restarted) pending = ChangesForNextStart(before, spec_);
}

Task<bool> Sandbox::RestartIfUnused() {
  if (!state_.is_running() || idle_.is_held()) co_return false;
  auto jail = kj::addRef(*jail_);
  const bool is_in_use = co_await HasOwnProcesses(*jail);
  if (is_in_use || !state_.is_running() || idle_.is_held()) co_return false;
  jail = nullptr;
  state_.set_asleep(true);  // Calls that arrive meanwhile wait for the start.
  co_await EndProcesses("asked");
  co_await DoStart();
  co_return true;
}

}  // namespace splox

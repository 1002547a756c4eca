#include "supervisor/api/node.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "supervisor/checkpoints/give_way.h"
#include "supervisor/checkpoints/steps.h"
#include "supervisor/images/scratch_jail.h"
#include "supervisor/runs/service.h"
#include "supervisor/sandboxes/space_watch.h"
#include "supervisor/api/servers/journal_server.h"
#include "supervisor/api/servers/run_server.h"
#include "supervisor/tools/ssh/relay.h"
#include "supervisor/store/harness_store.h"
#include "supervisor/transfer/arrival.h"

namespace splox {
namespace {

constexpr double kCleanupSeconds = 10;
constexpr double kPollSeconds = 0.002;
constexpr double kDrainPollSeconds = 0.05;

// An export's would otherwise last for as long as its client does not read.
void KillScratchJails(Site& site) {
  for (const auto& each : std::exchange(site.scratch_jails, {})) {
    if (const auto scratch = each.lock()) scratch->jail().Kill();
  }
}

}  // namespace

Node::Node(EventLoop& loop, Config config, const std::filesystem::path& state_dir)
    : site(loop, std::move(config), state_dir),
      // The engine gets no lease, so an ephemeral sandbox still ends with its client.
      runs(site,
           [this](const std::shared_ptr<Run>& run) {
             return std::pair(ServeRun(*this, agent, run, nullptr), ServeJournal(*this, run));
           }),
      sandboxes(site, [this](Sandbox& sandbox) { runs.EndAllIn(sandbox, "the sandbox stopped"); }),
      started_at(NowMilliseconds()),
      agent(std::make_shared<Client>(Client{.name = "agent", .limited = false})) {
  auto request = kj::newPromiseAndFulfiller<bool>();
  close_ = kj::mv(request.fulfiller);
  closed_ = CloseOn(kj::mv(request.promise)).Promise().fork();
}

Task<void> Node::Open() {
  site.store.database().StartCheckpoints(site.loop);
  site.loop.Detach(WatchSpace(site, sandboxes, CheckpointsGiveWay(site, sandboxes)));
  co_await sandboxes.Open();
  co_await LoadOperatorsPackages(site);
  sandboxes.StartWanted();
  try {
    auto remove_unpinned = [&pins = site.disks.pins()] { pins.RemoveLeftovers(); };
    co_await site.loop.OnThread(std::move(remove_unpinned));
    co_await SweepDisks(site, sandboxes);
    ChatArrival::Sweep(site);
    site.memories.DropThoseWithoutSandbox(site.loop);
    HarnessStore(site.store.database()).DropThoseWithoutSandbox();
  } catch (...) {
    log::Warning("cannot remove what was half made: ", CurrentFailure());
  }
  runs.SaveCutOffSteps(std::bind_front(&Sandboxes::FindById, &sandboxes));
}

kj::Promise<void> Node::Close(bool stop_sandboxes) {
  close_->fulfill(kj::mv(stop_sandboxes));
  return WhenClosed();
}

Task<void> Node::CloseOn(kj::Promise<bool> request) {
  const bool stop_sandboxes = co_await request;
  std::vector<SandboxPtr> saving;
  for (const auto& run : runs.List()) {
    if (run->has_checkpoints) saving.push_back(run->sandbox().shared_from_this());
  }
  runs.EndAll("the node shut down");
  ssh::CloseAllRelays(site, "the node shut down");
  for (const SandboxPtr& sandbox : saving) {
    auto saved = AwaitSteps(*sandbox).catch_([](kj::Exception&&) {});
    co_await saved;
  }
  co_await sandboxes.Close(stop_sandboxes);
  for (double waited = 0; ending_sandboxes() > 0 && waited < kCleanupSeconds;
       waited += kPollSeconds) {
    KillScratchJails(site);
    co_await site.loop.After(kPollSeconds);
  }
  co_await site.router.Settled();
  co_await site.guard.EndIfIdle();
  co_await site.store.database().StopCheckpoints();
  site.jailer.RemoveNodeCgroups();
}

void Node::RequireOpen() {
  if (closing()) FailForNow("the node is shutting down");
  if (draining_) {
    FailForNow(
        "the node is draining, and takes no new work. `splox-node drain --cancel` ends that.");
  }
}

void Node::SetDraining(bool draining) {
  if (std::exchange(draining_, draining) != draining) Announce(draining ? "draining" : "undrained");
}

Task<void> Node::WhenDrained() {
  const auto is_ephemeral = [](const auto& sandbox) { return sandbox->identity().ephemeral; };
  while (runs.agent_runs() > 0 || std::ranges::any_of(sandboxes.List(), is_ephemeral)) {
    co_await site.loop.After(kDrainPollSeconds);
    if (!draining_) Fail("the drain was cancelled");
  }
}

void Node::Announce(const std::string& what) {
  site.events.Add("", ObjectText({{"type", EncodeJsonString("node." + what)}}));
}

size_t Node::ending_sandboxes() {
  size_t running = std::ranges::count(sandboxes.List(), true, &Sandbox::has_processes);
  for (const auto& run : runs.List()) {
    for (const auto& [key, service] : run->services) running += service->own_sandbox() != nullptr;
  }
  running += site.ssh_relays.size();
  const size_t waiting = sandboxes.pooled() + sandboxes.spares();
  const size_t exiting = site.jailer.jails() - std::min(site.jailer.jails(), running + waiting);
  return std::max(exiting, site.remains.size());
}

}  // namespace splox

#include "supervisor/main/supervisor.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "supervisor/api/servers/journal_server.h"
#include "supervisor/api/servers/node_server.h"
#include "supervisor/api/servers/run_server.h"
#include "supervisor/api/servers/sandbox_server.h"
#include "supervisor/checkpoints/reclaim.h"
#include "supervisor/checkpoints/steps.h"
#include "supervisor/sandboxes/space_watch.h"
#include "supervisor/sandboxes/withdrawn_grants.h"
#include "supervisor/store/harness_store.h"
#include "supervisor/store/staged_runs.h"
#include "supervisor/tools/native/slow_commands.h"

namespace splox {
namespace {

constexpr double kCleanupSeconds = 10;
constexpr double kPollSeconds = 0.002;

}  // namespace

Supervisor::Supervisor(EventLoop& loop, Config config, std::filesystem::path state_dir)
    : loop_(loop), config_(std::move(config)), state_dir_(std::move(state_dir)) {
  auto request = kj::newPromiseAndFulfiller<bool>();
  close_ = kj::mv(request.fulfiller);
  closed_ = CloseOn(kj::mv(request.promise)).Promise().fork();
}

Runs::Hooks Supervisor::HooksOfRuns() {
  // splox-loop does not keep an ephemeral sandbox alive, so the sandbox still ends with its client.
  const auto serve = [this](const std::shared_ptr<Run>& run) {
    return std::pair(ServeRun(node_, node_.agent, run, nullptr), ServeJournal(node_, run));
  };
  return {.serve = serve, .on_resume = ExpectSlowCommandsAgain, .on_timeout = KillSlowCommands};
}

rpc::Sandbox::Client Supervisor::ServeToLoop(SandboxPtr sandbox) {
  return ServeSandbox(node_, node_.agent, std::move(sandbox));
}

Node Supervisor::MakeNode() {
  return {
      .loop = loop_,
      .config = config_,
      .state_dir = state_dir_,
      .store = store_,
      .space = space_,
      .artifacts = artifacts_,
      .shares = shares_,
      .events = events_,
      .audit = audit_,
      .tenants = tenants_,
      .catalog = catalog_,
      .router = egress_.router(),
      .images = images_,
      .volumes = volumes_,
      .image_jobs = image_jobs_,
      .jailer = jailer_,
      .harness_defaults = harness_defaults_,
      .sandboxes = sandboxes_,
      .checkpoints = checkpoints_,
      .disk_views = disk_views_,
      .admission = admission_,
      .runs = runs_,
      .rewinder = rewinder_,
      .native_tools = native_tools_,
      .dispatcher = dispatcher_,
      .mcp_servers = mcp_servers_,
      .evals = evals_,
      .requests = requests_,
      .actors = actors_,
      .exporter = exporter_,
      .importer = importer_,
      .backups = backups_,
      .close = [this](bool stop_sandboxes) { return Close(stop_sandboxes); },
      .reload = [this](std::string client) { return reloader_.Reload(std::move(client)); },
      .ending_sandboxes = [this] { return CountEndingSandboxes(); },
      .started_at = NowMilliseconds(),
      .agent = std::make_shared<Client>(Client{.name = kLoopClientName, .limited = false}),
  };
}

std::unique_ptr<HttpGateway> Supervisor::MakeHttpGateway() {
  if (config_.gateway.listen.empty()) return nullptr;
  auto gateway = std::make_unique<HttpGateway>(node_, ids_, programs_ / "splox-gateway");
  reloader_.gateway = gateway.get();
  return gateway;
}

std::unique_ptr<Membership> Supervisor::MakeMembership() {
  if (config_.fleet.urls.empty()) return nullptr;
  const auto serve_run = [this](ClientPtr client, std::shared_ptr<Run> run) {
    return ServeRun(node_, std::move(client), std::move(run), nullptr);
  };
  const auto serve_node = [this](ClientPtr client) {
    return ServeNode(node_, std::move(client), kj::NEVER_DONE);
  };
  const MemberParts member{store_,     audit_, tenants_, sandboxes_, harness_defaults_,
                           admission_, runs_,  serve_run};
  return std::make_unique<Membership>(loop_, config_.fleet, ids_, programs_ / "splox-gateway",
                                      member, serve_node);
}

std::unique_ptr<TraceExport> Supervisor::MakeTraceExport() {
  if (config_.traces.endpoint.empty()) return nullptr;
  return std::make_unique<TraceExport>(loop_, config_, store_, ids_, programs_ / "splox-gateway");
}

Task<void> Supervisor::Open() {
  ApplyGrantsToStored(config_, tenants_, store_);
  store_.database().StartCheckpoints(loop_);
  loop_.Detach(WatchSpace(loop_, disks_, sandboxes_,
                          ReclaimFromCheckpoints(loop_, space_, checkpoints_, sandboxes_)));
  co_await sandboxes_.Open();
  if (!config_.packages_dir.empty()) co_await packages_.LoadOperators();
  sandboxes_.StartWanted();
  try {
    auto remove_unpinned = [&pins = disk_files_.pins()] { pins.RemoveLeftovers(); };
    co_await loop_.OnThread(std::move(remove_unpinned));
    if (std::filesystem::exists(state_dir_ / "disks")) co_await checkpoints_.Sweep(sandboxes_);
    co_await volumes_.Sweep();
    StagedRuns(store_.database()).DiscardAll();
    store_.memories().DropThoseWithoutSandbox(loop_);
    HarnessStore(store_.database()).DropThoseWithoutSandbox();
  } catch (...) {
    log::Warning("cannot remove what was half made: ", CurrentFailure());
  }
  runs_.SaveCutOffSteps(std::bind_front(&Sandboxes::FindById, &sandboxes_));
}

kj::Promise<void> Supervisor::Close(bool stop_sandboxes) {
  admission_.BeginClosing();
  close_->fulfill(kj::mv(stop_sandboxes));
  return WhenClosed();
}

Task<void> Supervisor::CloseOn(kj::Promise<bool> request) {
  const bool stop_sandboxes = co_await request;
  std::vector<SandboxPtr> saving;
  for (const auto& run : runs_.List()) {
    if (run->has_checkpoints) saving.push_back(run->sandbox().shared_from_this());
  }
  runs_.EndAll("the node shut down");
  relays_.CloseAll("the node shut down");
  for (const SandboxPtr& sandbox : saving) {
    auto saved = AwaitSteps(*sandbox).catch_([](kj::Exception&&) {});
    co_await saved;
  }
  co_await sandboxes_.Close(stop_sandboxes);
  for (double waited = 0; CountEndingSandboxes() > 0 && waited < kCleanupSeconds;
       waited += kPollSeconds) {
    scratch_jails_.KillAll();
    co_await loop_.After(kPollSeconds);
  }
  if (node_.traces != nullptr) co_await node_.traces->Drain();
  co_await egress_.router().Settled();
  co_await guard_.EndIfIdle();
  co_await store_.database().StopCheckpoints();
  jailer_.RemoveNodeCgroups();
}

size_t Supervisor::CountEndingSandboxes() {
  size_t running = std::ranges::count(sandboxes_.List(), true, &Sandbox::has_processes);
  for (const auto& run : runs_.List()) {
    for (const auto& [key, service] : run->services) running += service->own_sandbox() != nullptr;
  }
  running += relays_.size();
  const size_t waiting = sandboxes_.pooled() + sandboxes_.spares();
  const size_t exiting = jailer_.jails() - std::min(jailer_.jails(), running + waiting);
  return std::max(exiting, jails_.leftovers().size());
}

}  // namespace splox

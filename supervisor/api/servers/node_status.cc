#include "supervisor/api/servers/node_status.h"

#include <unistd.h>

#include <algorithm>

#include "rpc/wire.h"
#include "supervisor/sandboxes/spec/shortfalls.h"

namespace splox {
namespace {

void WriteCapacity(Node& node, const std::string& tenant, rpc::Capacity::Builder wire) {
  const Config& config = node.tenants.GrantsOf(tenant).config;
  const Load load = node.sandboxes.LoadOf(tenant);
  wire.setSandboxes(load.sandboxes);
  wire.setMaxSandboxes(config.capacity.sandboxes);
  wire.setMemoryBytes(load.memory);
  wire.setMaxMemoryBytes(config.capacity.memory);
  wire.setDiskBytes(load.disk);
  wire.setMaxDiskBytes(config.capacity.disk);
  wire.setRuns(node.runs.agent_runs(tenant));
  wire.setMaxRuns(config.capacity.runs);
  wire.setFreeBytes(node.space.FreeBytes());
  wire.setReserveBytes(config.reserve);
  wire.setDraining(node.admission.draining());
  try {
    node.admission.RequireOpen();
    node.sandboxes.Admit(tenant, Resolve({}, true, config), true);
  } catch (...) {
    wire.setRefusal(AsText(CurrentFailure()));
  }
}

void WriteForAdmin(Node& node, rpc::NodeStatus::Builder status) {
  status.setPid(getpid());
  status.setStateDir(AsText(node.state_dir));
  status.setConfigFile(AsText(node.config.path));
  status.setPooled(node.sandboxes.pooled());
  status.setSpares(node.sandboxes.spares());
  status.setEndingSandboxes(node.ending_sandboxes());
  if (node.traces != nullptr) node.traces->WriteStatus(status.initTraces());
  constexpr std::chrono::microseconds kUnit(1);
  status.setLongestTurnMicroseconds(node.loop.turns().longest() / kUnit);
  status.setRecentTurnMicroseconds(node.loop.turns().recent_longest() / kUnit);
}

}  // namespace

void WriteStatus(Node& node, const Client& client, rpc::NodeStatus::Builder status) {
  auto sandboxes = node.sandboxes.List();
  std::erase_if(sandboxes, [&](const auto& sandbox) { return !client.Sees(sandbox->name()); });
  status.setName(AsText(node.config.name));
  status.setVersion(SPLOX_VERSION);
  status.setStartedAt(node.started_at);
  status.setCgroupVersion(node.jailer.unified_cgroups() ? 2 : 1);
  status.setSandboxes(sandboxes.size());
  status.setRunning(std::ranges::count_if(
      sandboxes, [](auto& sandbox) { return sandbox->state().is_running(); }));
  status.setRuns(node.runs.agent_runs(client.tenant));
  status.setClient(AsText(client.name));
  status.setTenant(!client.admin());
  status.setNextEvent(node.events.Next());
  status.setRpcAddress(AsText(node.rpc_address));
  status.setGatewayUrl(AsText(node.gateway_url));
  WriteCapacity(node, client.tenant, status.initCapacity());
  if (client.admin()) WriteForAdmin(node, status);
  const auto found = Shortfalls(node.jailer, node.router);
  auto shortfalls = status.initShortfalls(found.size());
  for (size_t i = 0; i < found.size(); ++i) {
    shortfalls[i].setLacks(AsText(found[i].lacks));
    shortfalls[i].setCause(AsText(found[i].cause));
    shortfalls[i].setFix(AsText(found[i].fix));
  }
}

}  // namespace splox

#include "cli/node/node_reports.h"

#include "base/quantities.h"
#include "base/wording.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"

namespace splox::cli {
namespace {

Json TracesJson(rpc::NodeStatus::Reader status) {
  if (!status.hasTraces()) return nullptr;
  const auto traces = status.getTraces();
  return {{"endpoint", AsView(traces.getEndpoint())},
          {"waiting_runs", traces.getWaitingRuns()},
          {"sent_spans", traces.getSentSpans()},
          {"refused_spans", traces.getRefusedSpans()},
          {"trouble", OrNull(AsView(traces.getTrouble()))}};
}

Json StatusJson(rpc::NodeStatus::Reader status) {
  const auto capacity = status.getCapacity();
  const auto use = [](uint64_t used, uint64_t most) {
    return Json{{"used", used}, {"most", most == 0 ? Json() : Json(most)}};
  };
  Json shortfalls = Json::array();
  for (const auto shortfall : status.getShortfalls()) {
    shortfalls.push_back({{"lacks", AsView(shortfall.getLacks())},
                          {"cause", AsView(shortfall.getCause())},
                          {"fix", AsView(shortfall.getFix())}});
  }
  return {{"name", AsView(status.getName())},
          {"version", AsView(status.getVersion())},
          {"pid", status.getPid()},
          {"state_dir", AsView(status.getStateDir())},
          {"config_file", OrNull(AsView(status.getConfigFile()))},
          {"started_at", status.getStartedAt()},
          {"cgroup_version", status.getCgroupVersion()},
          {"sandboxes", status.getSandboxes()},
          {"running", status.getRunning()},
          {"pooled", status.getPooled()},
          {"spares", status.getSpares()},
          {"ending_sandboxes", status.getEndingSandboxes()},
          {"runs", status.getRuns()},
          {"client", AsView(status.getClient())},
          {"role", status.getTenant() ? "tenant" : "admin"},
          {"rpc_address", OrNull(AsView(status.getRpcAddress()))},
          {"gateway_url", OrNull(AsView(status.getGatewayUrl()))},
          {"next_event", status.getNextEvent()},
          {"longest_turn_ms", static_cast<double>(status.getLongestTurnMicroseconds()) / 1000},
          {"recent_turn_ms", static_cast<double>(status.getRecentTurnMicroseconds()) / 1000},
          {"capacity",
           {{"sandboxes", use(capacity.getSandboxes(), capacity.getMaxSandboxes())},
            {"memory_bytes", use(capacity.getMemoryBytes(), capacity.getMaxMemoryBytes())},
            {"disk_bytes", use(capacity.getDiskBytes(), capacity.getMaxDiskBytes())},
            {"runs", use(capacity.getRuns(), capacity.getMaxRuns())},
            {"free_bytes", capacity.getFreeBytes()},
            {"reserve_bytes", capacity.getReserveBytes()},
            {"draining", capacity.getDraining()},
            {"refusal", OrNull(AsView(capacity.getRefusal()))}}},
          {"traces", TracesJson(status)},
          {"shortfalls", shortfalls}};
}

std::string DescribeCapacity(rpc::Capacity::Reader capacity) {
  std::string text;
  const auto add = [&](uint64_t used, uint64_t most, auto show, const char* what) {
    if (most > 0) text += (text.empty() ? "" : ", ") + show(used) + " of " + show(most) + what;
  };
  const auto count = [](uint64_t number) { return std::to_string(number); };
  add(capacity.getSandboxes(), capacity.getMaxSandboxes(), count, " sandboxes");
  add(capacity.getMemoryBytes(), capacity.getMaxMemoryBytes(), FormatSize, " of memory");
  add(capacity.getDiskBytes(), capacity.getMaxDiskBytes(), FormatSize, " of disk");
  add(capacity.getRuns(), capacity.getMaxRuns(), count, " runs");
  return text;
}

std::string DescribeTurns(rpc::NodeStatus::Reader status) {
  const auto show = [](uint64_t microseconds) {
    return std::to_string((microseconds + 999) / 1000) + " ms";
  };
  return show(status.getLongestTurnMicroseconds()) + " (recently " +
         show(status.getRecentTurnMicroseconds()) + ")";
}

std::string DescribeTraces(rpc::NodeStatus::Reader status) {
  if (!status.hasTraces()) return "";
  const auto traces = status.getTraces();
  std::string text = traces.getEndpoint();
  text += ", " + Counted(traces.getSentSpans(), "span") + " sent";
  if (traces.getRefusedSpans() > 0)
    text += ", " + std::to_string(traces.getRefusedSpans()) + " refused";
  if (traces.getWaitingRuns() > 0)
    text += ", " + Counted(traces.getWaitingRuns(), "run") + " waiting";
  if (traces.getTrouble().size() > 0)
    text.append(". Failing: ").append(AsView(traces.getTrouble()));
  return text;
}

std::string ShortfallsAsText(rpc::NodeStatus::Reader status) {
  std::string lacks;
  for (const auto each : status.getShortfalls()) {
    lacks += (lacks.empty() ? "" : ", ") + OneLine(AsView(each.getLacks()));
  }
  if (lacks.empty()) return "";
  return "\nMissing on this host: " + lacks + ". `splox-node doctor` says why, and what to do.\n";
}

}  // namespace

std::string ReportStatus(rpc::NodeStatus::Reader status, bool json) {
  if (json) return JsonLine(StatusJson(status));
  const auto capacity = status.getCapacity();
  const auto for_admin = [&](const std::string& text) { return status.getTenant() ? "" : text; };
  const std::string config = status.getConfigFile();
  const std::string spares =
      status.getSpares() == 0 ? ""
                              : ", and " + std::to_string(status.getSpares()) + " with a harness";
  std::vector<std::vector<std::string>> rows = {
      {"Node", status.getName()},
      {"Version", status.getVersion()},
      {"Pid", for_admin(std::to_string(status.getPid()))},
      {"Started", Ago(status.getStartedAt())},
      {"State directory", status.getStateDir()},
      {"Config", for_admin(config.empty() ? "none" : config)},
      {"Listens at", status.getRpcAddress()},
      {"Console", status.getGatewayUrl()},
      {"Traces", DescribeTraces(status)},
      {"You are",
       status.getClient().cStr() + std::string(status.getTenant() ? ", a tenant" : ", an admin")},
      {"Cgroups", "v" + std::to_string(status.getCgroupVersion())},
      {"Sandboxes", std::to_string(status.getSandboxes()) + " (" +
                        std::to_string(status.getRunning()) + " running)"},
      {"Warm pool", for_admin(std::to_string(status.getPooled()) + " ready" + spares)},
      {"Runs", std::to_string(status.getRuns()) + " in progress"},
      {"Capacity", DescribeCapacity(capacity)},
      {"Store", FormatSize(capacity.getFreeBytes()) + " free"},
      {"Longest turn", for_admin(DescribeTurns(status))},
      {"Refuses work", capacity.getRefusal()}};
  std::erase_if(rows, [](const auto& row) { return row[1].empty(); });
  return Table(rows) + ShortfallsAsText(status);
}

std::string ReportShutdown(bool was_running, bool json) {
  if (json) return JsonLine({{"was_running", was_running}});
  return was_running ? "The node has shut down.\n" : "No node was running.\n";
}

std::string ReportReload(rpc::Node::ReloadResults::Reader reloaded, bool json) {
  const auto keys = [](capnp::List<capnp::Text>::Reader wire) {
    std::vector<std::string> names;
    for (const auto name : wire) names.emplace_back(name);
    return names;
  };
  const std::string file = reloaded.getConfigFile();
  const auto added = keys(reloaded.getAdded()), changed = keys(reloaded.getChanged()),
             removed = keys(reloaded.getRemoved()), need_restart = keys(reloaded.getNeedRestart());
  if (json) {
    return JsonLine({{"config_file", file.empty() ? Json() : Json(file)},
                     {"added", added},
                     {"changed", changed},
                     {"removed", removed},
                     {"need_restart", need_restart}});
  }
  if (file.empty()) return "There is no config file, so the node keeps its defaults.\n";
  const auto line = [](const char* label, const std::vector<std::string>& names) {
    return names.empty() ? "" : label + Join(names) + "\n";
  };
  const std::string lines = line("Added: ", added) + line("Changed: ", changed) +
                            line("Removed: ", removed) +
                            line("Not applied until the node restarts: ", need_restart);
  return "Reloaded " + file + " and the files that it names.\n" +
         (lines.empty() ? "None of its keys has changed.\n" : lines);
}

std::string ReportDrain(bool draining, bool drained, bool json) {
  if (json) return JsonLine({{"draining", draining}, {"drained", drained}});
  if (drained) return "The node is drained, and takes no new work.\n";
  return draining ? "The node is draining.\n" : "The node takes new work.\n";
}

}  // namespace splox::cli

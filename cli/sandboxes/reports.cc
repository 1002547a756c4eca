#include "cli/sandboxes/reports.h"

#include <algorithm>

#include "base/quantities.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

// In the order of the schema's enum.
constexpr const char* kStates[] = {"starting", "running", "stopping", "stopped", "paused"};

Json ToJson(rpc::Mount::Reader mount) {
  return {{"source", AsView(mount.getSource())},
          {"target", AsView(mount.getTarget())},
          {"writable", mount.getWritable()}};
}

Json ToJson(rpc::GitSource::Reader source) {
  if (source.getUrl().size() == 0) return nullptr;
  return {{"url", AsView(source.getUrl())}, {"ref", AsView(source.getRef())}};
}

std::string HarnessSource(rpc::SandboxSpec::Reader spec) {
  if (spec.getOwnHarness()) return "its own copy";
  if (!spec.hasHarnessGit()) return spec.getHarness().getSource();
  const std::string ref = spec.getHarnessGit().getRef();
  return spec.getHarnessGit().getUrl().cStr() + (ref.empty() ? "" : "#" + ref);
}

std::vector<ShownField> ShownFields(rpc::SandboxSpec::Reader spec) {
  std::vector<ShownField> fields;
  for (const SpecOption& option : kSpecOptionTable) {
    if (option.show != nullptr) fields.push_back(option.show(spec));
  }
  return fields;
}

Json ToJson(rpc::SandboxInfo::Reader info) {
  const rpc::SandboxSpec::Reader spec = info.getSpec();
  Json harness;
  if (spec.getHarness().getSource().size() > 0) {
    harness = ToJson(spec.getHarness());
    harness["target"] = "~/harness";
  }
  Json mounts = Json::array();
  for (const auto mount : spec.getMounts()) mounts.push_back(ToJson(mount));
  Json volumes = Json::array(), services = Json::object();
  for (const auto volume : spec.getVolumes()) volumes.push_back(ToJson(volume));
  for (const auto service : spec.getServices())
    services[service.getName().cStr()] = AsView(service.getCommand());
  Json env = Json::object();
  for (const auto variable : spec.getEnv()) {
    env[variable.getName().cStr()] = AsView(variable.getValue());
  }
  Json labels = Json::object();
  for (const auto label : spec.getLabels())
    labels[label.getKey().cStr()] = AsView(label.getValue());
  Json result = {{"name", AsView(info.getName())},
                 {"state", NameOf(info.getState(), kStates)},
                 {"asleep", info.getAsleep()},
                 {"waits_for_space", info.getWaitsForSpace()},
                 {"disk_errors", info.getDiskErrors()},
                 {"id", AsView(info.getId())},
                 {"ephemeral", info.getEphemeral()},
                 {"created_at", info.getCreatedAt()},
                 {"pid", info.getPid()},
                 {"first_host_id", info.getFirstHostId()},
                 {"address", OrNull(AsView(info.getAddress()))},
                 {"host_changed", info.getHostChanged()},
                 {"spec",
                  {{"image_id", OrNull(AsView(spec.getImageId()))},
                   {"harness", harness},
                   {"harness_git", ToJson(spec.getHarnessGit())},
                   {"own_harness", spec.getOwnHarness()},
                   {"mounts", mounts},
                   {"volumes", volumes},
                   {"services", services},
                   {"env", env},
                   {"secrets", JsonTexts(spec.getSecrets())},
                   {"net", NameOf(spec.getNetwork(), kNetworkNames)},
                   {"allow", JsonTexts(spec.getAllow())},
                   {"labels", labels}}}};
  for (const ShownField& field : ShownFields(spec)) {
    const Json value = std::visit([](auto held) { return Json(held); }, field.value);
    result["spec"][field.key] = value == Json("") ? Json() : value;
  }
  if (info.hasUsage()) {
    result["usage"] = {{"memory_bytes", info.getUsage().getMemoryBytes()},
                       {"cpu_microseconds", info.getUsage().getCpuMicroseconds()},
                       {"processes", info.getUsage().getProcesses()}};
  }
  return result;
}

std::string Access(rpc::Mount::Reader mount) {
  return mount.getWritable() ? " (writable)" : " (read-only)";
}

void AddNetworkRows(rpc::SandboxInfo::Reader info, Rows& rows) {
  rows.push_back({"Network", NameOf(info.getSpec().getNetwork(), kNetworkNames)});
  if (info.getAddress().size() > 0) rows.push_back({"Address", info.getAddress()});
  for (const auto rule : info.getSpec().getAllow()) rows.push_back({"Allowed", rule});
}

void AddSpecRows(rpc::SandboxSpec::Reader spec, Rows& rows) {
  for (const ShownField& field : ShownFields(spec)) {
    if (!field.text.empty()) rows.push_back({field.label, field.text});
  }
  if (const auto harness = spec.getHarness(); harness.getSource().size() > 0) {
    rows.push_back({"Harness", harness.getSource().cStr() + Access(harness)});
  }
  if (spec.hasHarnessGit()) rows.push_back({"Harness", HarnessSource(spec) + " (own checkout)"});
  if (spec.getOwnHarness()) rows.push_back({"Harness", HarnessSource(spec)});
  for (const auto mount : spec.getMounts()) {
    rows.push_back({"Mount", std::string(mount.getSource()) + " at " + mount.getTarget().cStr() +
                                 Access(mount)});
  }
  for (const auto volume : spec.getVolumes())
    rows.push_back({"Volume", kj::str(volume.getSource(), " at ", volume.getTarget()).cStr() +
                                  Access(volume)});
  for (const auto service : spec.getServices())
    rows.push_back(
        {"Service", OneLine(kj::str(service.getName(), ": ", service.getCommand()).cStr())});
  for (const auto variable : spec.getEnv()) {
    rows.push_back({"Variable", std::string(variable.getName()) + "=" +
                                    std::string(AsView(variable.getValue()))});
  }
  for (const auto key : spec.getSecrets()) rows.push_back({"Secret", key});
  for (const auto label : spec.getLabels()) {
    rows.push_back({"Label", kj::str(label.getKey(), "=", label.getValue()).cStr()});
  }
}

}  // namespace

std::string StateName(rpc::SandboxInfo::Reader info) {
  return info.getAsleep() ? "asleep" : NameOf(info.getState(), kStates);
}

std::string ReportSandbox(rpc::SandboxInfo::Reader info, bool json) {
  if (json) return JsonLine(ToJson(info));
  Rows rows = {
      {"Name", info.getName().cStr() + std::string(info.getEphemeral() ? " (ephemeral)" : "")},
      {"Id", info.getId()},
      {"State", StateName(info) + (info.getAsleep() ? " (its next call wakes it)" : "")},
      {"Created", Ago(info.getCreatedAt())}};
  if (info.getWaitsForSpace()) {
    rows.push_back(
        {"Warning", "it wrote while the node's store was nearly full, and waits for room."});
  }
  if (info.getDiskErrors()) {
    rows.push_back({"Warning", "its disk has had errors. Stop and start it to repair them."});
  }
  if (info.getHostChanged()) {
    rows.push_back({"Warning", "the host's packages have changed under it. Stop and start it."});
  }
  AddSpecRows(info.getSpec(), rows);
  AddNetworkRows(info, rows);
  if (info.getPid() != 0) {
    rows.push_back({"Host pid", std::to_string(info.getPid())});
    rows.push_back({"First host id", std::to_string(info.getFirstHostId())});
  }
  if (info.hasUsage()) {
    const auto usage = info.getUsage();
    rows.push_back({"Memory used", FormatSize(usage.getMemoryBytes())});
    rows.push_back({"CPU used", FormatDuration(usage.getCpuMicroseconds() / 1000.0)});
    rows.push_back({"Processes", std::to_string(usage.getProcesses())});
  }
  return Table(rows);
}

std::string ReportSandboxes(capnp::List<rpc::SandboxInfo>::Reader sandboxes, bool json) {
  if (json) {
    Json list = Json::array();
    for (const auto info : sandboxes) list.push_back(ToJson(info));
    return JsonLine(list);
  }
  Rows rows = {{"NAME", "STATE", "IMAGE", "CREATED", "HARNESS"}};
  for (const auto info : sandboxes) {
    rows.push_back({info.getName(), StateName(info), info.getSpec().getImage(),
                    Ago(info.getCreatedAt()), HarnessSource(info.getSpec())});
  }
  return Table(rows);
}

std::string ReportSandboxState(std::string_view name, std::string_view state, bool json) {
  if (json) return JsonLine({{"name", name}, {"state", state}});
  return "Sandbox " + OneLine(name) + " is " + std::string(state) + ".\n";
}

std::string ReportUpdate(rpc::SandboxInfo::Reader info, capnp::List<capnp::Text>::Reader pending,
                         bool json) {
  if (json) {
    Json result = ToJson(info);
    result["pending"] = JsonTexts(pending);
    return JsonLine(result);
  }
  const std::string name = OneLine(AsView(info.getName()));
  std::string text = "Sandbox " + name + " is updated.\n";
  if (pending.size() == 0) return text;
  return text + kj::str("It gets ", kj::strArray(pending, " and "), " at its next start: ").cStr() +
         "splox-node sandbox stop " + name + " && splox-node sandbox start " + name + "\n";
}

std::string ReportNetwork(rpc::SandboxInfo::Reader info, bool json) {
  if (json) {
    const Json all = ToJson(info);
    return JsonLine({{"name", all["name"]},
                     {"net", all["spec"]["net"]},
                     {"allow", all["spec"]["allow"]},
                     {"address", all["address"]}});
  }
  Rows rows;
  AddNetworkRows(info, rows);
  return Table(rows);
}

void NotifyOfMounts(rpc::SandboxInfo::Reader info, std::string_view consequence,
                    bool read_only_too) {
  const auto notify = [&](rpc::Mount::Reader mount) {
    if (mount.getSource().size() == 0 || !(mount.getWritable() || read_only_too)) return;
    Notify(OneLine(kj::str(mount.getTarget(), " is the host's ", mount.getSource(), ", ").cStr()) +
           std::string(consequence) + ".");
  };
  notify(info.getSpec().getHarness());
  for (const auto mount : info.getSpec().getMounts()) notify(mount);
  for (const auto volume : info.getSpec().getVolumes()) {
    if (!volume.getWritable() && !read_only_too) continue;
    Notify(
        OneLine(kj::str(volume.getTarget(), " is the volume ", volume.getSource(), ", ").cStr()) +
        std::string(consequence) + ".");
  }
}

}  // namespace splox::cli

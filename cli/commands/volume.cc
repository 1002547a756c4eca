// The commands `volume create`, `list` and `rm`.
#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

Json VolumeJson(rpc::VolumeInfo::Reader volume) {
  return {{"name", AsView(volume.getName())},
          {"bytes", volume.getBytes()},
          {"created_at", volume.getCreatedAt()},
          {"sandboxes", JsonTexts(volume.getSandboxes())}};
}

int CreateVolume(const Arguments& arguments) {
  const std::string name = arguments.Text("NAME");
  const uint64_t bytes = arguments.Size("--size");
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().createVolumeRequest();
  request.setName(name);
  request.setBytes(bytes);
  const auto response = connection.Wait(request.send());
  Print(arguments.json()
            ? JsonLine(VolumeJson(response.getVolume()))
            : "Volume " + name + " is ready, with " + FormatSize(response.getVolume().getBytes()) +
                  ". Give it to a sandbox with --volume " + name + ":/data\n");
  return 0;
}

int ListVolumes(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  const auto response = connection.Wait(connection.node().listVolumesRequest().send());
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows = {{"NAME", "SIZE", "CREATED", "SANDBOXES"}};
  for (const auto volume : response.getVolumes()) {
    list.push_back(VolumeJson(volume));
    rows.push_back({volume.getName(), FormatSize(volume.getBytes()), Ago(volume.getCreatedAt()),
                    kj::strArray(volume.getSandboxes(), ", ").cStr()});
  }
  Print(arguments.json() ? JsonLine(list) : Table(rows));
  return 0;
}

int RemoveVolume(const Arguments& arguments) {
  const std::string name = arguments.Text("NAME");
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().removeVolumeRequest();
  request.setName(name);
  connection.Wait(request.send());
  Print(arguments.json() ? JsonLine({{"name", name}, {"state", "removed"}})
                         : "Volume " + OneLine(name) + " is removed.\n");
  return 0;
}

constexpr Option kVolumeName{"NAME", "", "The volume's name", Option::kRequired};
constexpr Option kVolumeCreateOptions[] = {
    kVolumeName, {"--size", "SIZE", "How much it can hold (default: that of a sandbox's disk)"}};
constexpr Option kVolumeRemoveOptions[] = {kVolumeName};

}  // namespace

constexpr Command kVolume{
    .name = "volume",
    .usage = "COMMAND ...",
    .summary = "Work with volumes",
    .details = "A volume is a folder that outlives sandboxes, and that several can have at once.",
    .example =
        "splox-node volume create data\n"
        "splox-node sandbox create dev --volume data:/data",
};

constexpr Command kVolumeCreate{
    .name = "volume create",
    .usage = "NAME [--size SIZE]",
    .summary = "Create an empty volume",
    .details = "It belongs to the user of the first sandbox that mounts it.",
    .example = "splox-node volume create data --size 50G",
    .groups = {{"Options", kVolumeCreateOptions}},
    .run = CreateVolume,
};

constexpr Command kVolumeList{
    .name = "volume list",
    .usage = "[--json]",
    .summary = "List the volumes",
    .example = "splox-node volume list",
    .run = ListVolumes,
};

constexpr Command kVolumeRemove{
    .name = "volume rm",
    .usage = "NAME",
    .summary = "Delete a volume that no sandbox has",
    .example = "splox-node volume rm data",
    .groups = {{"Arguments", kVolumeRemoveOptions}},
    .run = RemoveVolume,
};

}  // namespace splox::cli

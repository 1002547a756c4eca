#include "cli/images/image_reports.h"

#include "base/quantities.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"

namespace splox::cli {
namespace {

Json ToJson(rpc::ImageInfo::Reader image) {
  return {{"name", AsView(image.getName())},     {"id", OrNull(AsView(image.getId()))},
          {"replaced", image.getReplaced()},     {"bytes", image.getBytes()},
          {"layers", image.getLayers()},         {"created_at", image.getCreatedAt()},
          {"source", AsView(image.getSource())}, {"sandboxes", JsonTexts(image.getSandboxes())}};
}

}  // namespace

std::string ReportImage(rpc::ImageInfo::Reader image, bool json) {
  if (json) return JsonLine(ToJson(image));
  const std::string name = image.getName();
  return "Image " + name + " is ready, with " + FormatSize(image.getBytes()) +
         ". Try it: splox-node exec --image " + name + " -it -- sh\n";
}

std::string ReportImageInFull(rpc::ImageInfo::Reader image, bool json) {
  const Json config =
      image.getConfig().size() == 0 ? Json() : exact::ParseJson(AsView(image.getConfig()));
  if (json) {
    Json result = ToJson(image);
    result["config"] = config;
    return JsonLine(result);
  }
  std::vector<std::vector<std::string>> rows = {{"Name", image.getName()},
                                                {"Source", image.getSource()}};
  if (image.getId().size() > 0) {
    rows.push_back({"Id", image.getId()});
    rows.push_back(
        {"Size", FormatSize(image.getBytes()) + " in " + Counted(image.getLayers(), "layer")});
    rows.push_back({"Created", Ago(image.getCreatedAt())});
  }
  if (!config.is_object()) rows.push_back({"User", "user (the image has no config)"});
  for (const auto& item : config.items()) {
    const Json& value = item.value();
    if (value.empty() || value == Json("")) continue;
    if (item.key() != "Env") {
      rows.push_back({item.key(), value.is_string() ? value.get<std::string>() : DumpJson(value)});
      continue;
    }
    for (const Json& entry : value) rows.push_back({item.key(), entry.get<std::string>()});
  }
  for (const auto sandbox : image.getSandboxes()) rows.push_back({"Sandbox", sandbox});
  return Table(rows);
}

std::string ReportImages(capnp::List<rpc::ImageInfo>::Reader images, bool json) {
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows = {
      {"NAME", "ID", "SIZE", "CREATED", "SANDBOXES", "SOURCE"}};
  for (const auto image : images) {
    list.push_back(ToJson(image));
    const std::string id = image.getId();
    rows.push_back({image.getName().cStr() + std::string(image.getReplaced() ? " (replaced)" : ""),
                    id.substr(id.find(':') + 1, 12), id.empty() ? "" : FormatSize(image.getBytes()),
                    id.empty() ? "" : Ago(image.getCreatedAt()),
                    std::to_string(image.getSandboxes().size()), image.getSource()});
  }
  return json ? JsonLine(list) : Table(rows);
}

std::string ReportRemovedImages(const std::vector<std::string>& names, uint64_t freed_bytes,
                                bool json) {
  if (json) return JsonLine({{"removed", names}, {"freed_bytes", freed_bytes}});
  std::string text;
  for (const std::string& name : names) text += "Image " + OneLine(name) + " is removed.\n";
  return (names.empty() ? "No image was removed.\n" : text) + "Freed " + FormatSize(freed_bytes) +
         ".\n";
}

}  // namespace splox::cli

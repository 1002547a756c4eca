#include "loop/mcp/result.h"

namespace splox::loop::mcp {
namespace {

// Such as "[resource file:///a, text/plain]".
std::string Label(const std::string& kind, const Json& item, const std::string& remark = "") {
  std::string label = "[" + kind;
  const char* separator = " ";
  for (const char* key : {"uri", "name", "mimeType", "description"}) {
    if (TextMember(item, key).empty()) continue;
    label += std::exchange(separator, ", ") + TextMember(item, key);
  }
  return label + remark + "]";
}

// Returns the block's text, and adds its picture, if any.
std::string ReadBlock(const Json& block, Json& images) {
  const std::string& type = TextMember(block, "type");
  if (type == "text") return TextMember(block, "text");
  if (type == "resource_link") return Label("link", block);
  const bool is_resource = type == "resource";
  const Json& item = is_resource ? Member(block, "resource") : block;
  if (item.contains("text")) return Label(type, item) + "\n" + TextMember(item, "text");
  if (!TextMember(item, "mimeType").starts_with("image/")) return Label(type, item, ": not shown");
  images.push_back({{"media_type", TextMember(item, "mimeType")},
                    {"data", TextMember(item, is_resource ? "blob" : "data")}});
  return Label(type, item);
}

}  // namespace

ToolResult ReadCallResult(const Json& result) {
  if (TextMember(result, "resultType") == "input_required") {
    return {.error_kind = "failed",
            .error_message =
                "The tool asks for input from a person or a model, which this node "
                "cannot give to an MCP server."};
  }
  const Json& structured = Member(result, "structuredContent");
  std::string text;
  Json images = Json::array();
  for (const Json& block : Member(result, "content")) {
    const std::string piece = ReadBlock(block, images);
    // Servers repeat structured content as text, for older clients.
    if (!structured.is_null() && ParseJsonOrNull(piece) == structured) continue;
    text += (text.empty() ? "" : "\n") + piece;
  }
  if (Member(result, "isError") == true) {
    if (!structured.is_null()) text += (text.empty() ? "" : "\n") + DumpJson(structured);
    return {.error_kind = "failed",
            .error_message = text.empty() ? "The tool failed, and gave no reason." : text};
  }
  if (structured.is_null() && images.empty()) return {DumpJson(text)};
  Json value = Json::object();
  if (!text.empty()) value["text"] = text;
  if (!structured.is_null()) value["structured"] = structured;
  if (!images.empty()) value["images"] = std::move(images);
  return {DumpJson(value)};
}

}  // namespace splox::loop::mcp

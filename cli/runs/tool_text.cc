#include "cli/runs/tool_text.h"

#include "base/quantities.h"
#include "cli/runs/output_lines.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

using event_fields::At, event_fields::Text;

constexpr size_t kHeadLines = 3;
constexpr size_t kTailLines = 5;  // Test runners and tracebacks put the important lines last.

Json WithoutImageData(Json result) {
  if (!At(result, "images").is_array()) return result;
  for (Json& image : result["images"]) {
    if (image.contains("media_type")) image.erase("data");
  }
  return result;
}

}  // namespace

// A lone argument needs no name, and a command reads best without JSON's quoting.
std::string DescribeArguments(const Json& given) {
  const Json parsed = given.is_string() ? Json::parse(Text(given), nullptr, false) : given;
  if (!parsed.is_object()) return Text(given);
  std::string text;
  for (const auto& [name, value] : parsed.items()) {
    if (!text.empty()) text += "  ";
    text += parsed.size() == 1 || name == "command" ? Text(value) : name + "=" + DumpJson(value);
  }
  return text;
}

Outcome DescribeOutcome(const Json& message) {
  if (At(message, "ok") != true) {
    const std::string kind = Text(At(At(message, "error"), "kind"));
    return {kind, kind == "denied" ? kYellow : kRed, Text(At(At(message, "error"), "message"))};
  }
  const Json result = WithoutImageData(At(message, "result"));
  if (!result.contains("exit_code") || !result.contains("stdout")) {
    return {"ok", kGreen, Text(result)};
  }
  const std::string status = Text(At(result, "status"));
  const std::string printed = Indent(Text(At(result, "stdout")), "") + Text(At(result, "stderr"));
  std::string output;
  for (const std::string_view line : Lines(printed)) output += AsLastDrawn(line) + '\n';
  if (status == "running")
    return {"running as " + Text(At(result, "operation_id")), kYellow, output, true};
  const std::string code = "exit " + Text(At(result, "exit_code"));
  return {status.empty() || status == "exited" ? code : status + ", " + code,
          At(result, "exit_code") == 0 ? kGreen : kRed, output, true};
}

std::string Excerpt(std::string_view text) {
  std::vector<std::string_view> lines = Lines(text);
  std::erase(lines, "");
  std::string gap;
  if (lines.size() > kHeadLines + kTailLines + 1) {
    gap = "… " + Counted(lines.size() - kHeadLines - kTailLines, "more line");
    lines.erase(lines.begin() + kHeadLines + 1, lines.end() - kTailLines);
    lines[kHeadLines] = gap;
  }
  // A lone line, such as the reason for a denial, may take the room of several.
  const size_t width = lines.size() == 1 ? 4 * kLineWidth : kLineWidth;
  std::string excerpt;
  for (const std::string_view line : lines) excerpt += "    " + OneLine(line, width) + '\n';
  return excerpt;
}

}  // namespace splox::cli

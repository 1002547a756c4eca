#include "cli/runs/edit_diff.h"

#include "base/text.h"
#include "cli/runs/event_fields.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr size_t kMostDiffLines = 60;
constexpr size_t kWidestDiffLine = 200;

// The result of a write does not have the old text, so only the new text is shown.
std::string DiffOfWrite(const Json& given, const Json& result) {
  using event_fields::At, event_fields::Text;
  const Json arguments = given.is_string() ? Json::parse(Text(given), nullptr, false) : given;
  const std::string path = OneLine(Text(At(arguments, "path")));
  return "--- " + (At(result, "created") == true ? "/dev/null" : path + " (all replaced)") +
         "\n+++ " + path + "\n" + Indent(Text(At(arguments, "content")), "+");
}

}  // namespace

std::string DiffOfCall(const Json& call, const Json& result) {
  using event_fields::At, event_fields::Text;
  std::string whole;
  if (At(call, "name") == "compute_edit") whole = Text(At(result, "diff"));
  if (At(call, "name") == "compute_write_file" && result.contains("created"))
    whole = DiffOfWrite(At(call, "arguments"), result);
  const std::vector<std::string_view> lines = Lines(whole);
  std::string shown;
  for (size_t i = 0; i < std::min(lines.size(), kMostDiffLines); ++i) {
    const bool is_cut = lines[i].size() > kWidestDiffLine;
    shown += is_cut ? Escape(WithoutCutEnd(lines[i].substr(0, kWidestDiffLine))) + "…\n"
                    : Escape(lines[i]) + "\n";
  }
  if (lines.size() <= kMostDiffLines) return shown;
  return shown + "… " + Counted(lines.size() - kMostDiffLines, "more line") + "\n";
}

std::string ColouredDiff(std::string_view patch) {
  std::string text;
  for (size_t number = 0; const std::string_view line : Lines(patch)) {
    const char* colour = number++ < 2            ? "1"
                         : line.starts_with('+') ? "32"
                         : line.starts_with('-') ? "31"
                         : line.starts_with('@') ? "36"
                                                 : "0";
    text.append("\x1b[").append(colour).append("m").append(line).append("\x1b[0m\n");
  }
  return text;
}

}  // namespace splox::cli

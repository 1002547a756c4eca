#include "importer/frameworks/openprogram_tools.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/split.h"

namespace splox::importer {
namespace {

constexpr ToolName kOpenProgramTools[] = {
    {"bash", "compute_exec"},
    {"process", "compute_job compute_shell"},
    {"execute_code", "compute_python"},
    {"gui_agent", "compute_computer"},
    {"read", "compute_read_file"},
    {"image_analyze pdf", "compute_view"},
    {"write", "compute_write_file"},
    {"edit apply_patch", "compute_edit"},
    {"glob list", "compute_glob"},
    {"grep", "compute_grep"},
    {"send_file", "compute_download"},
    {"web_search", "search"},
    {"web_fetch", "fetch"},
    {"memory_search memory_grep", "memory_search"},
    {"memory_get", "memory_read_chat"},
    {"memory_browse", "memory_list_chats memory_list_notes"},
    {"memory_update", "memory_forget memory_save"},
    {"skill", "", "The prompt lists the skills, which are files."},
    {"agent list_agents send_message", "", "List the agents that this one may call in `agents`."},
    {"todo_create todo_update todo_list", "", "A file can hold the list."},
};

constexpr char kUsualTools[] =
    "bash read write edit apply_patch glob list grep send_file skill memory_search memory_grep "
    "memory_get memory_browse memory_update";

// For each toolset, the tools that have an equivalent on this node.
struct Toolset {
  std::string_view name;
  bool has_usual_tools;
  std::string_view others;
};

constexpr Toolset kToolsets[] = {
    {"default", true, ""},
    {"memory", true, ""},
    {"research", true, "web_search web_fetch image_analyze pdf"},
    {"browser", true, "web_search"},
    {"coding", true, "execute_code process"},
    {"vision", true, "image_analyze pdf"},
    {"debugging", true, "web_search web_fetch image_analyze pdf execute_code process"},
    {"safe", false, "read glob list grep web_search web_fetch image_analyze pdf"},
};

constexpr char kGivesNoTools[] = ", so the agent has no tools. List them in its `tools`.";

// By OpenProgram's names.
struct Selection {
  Words names;
  bool is_everything = false;  // This includes our tools that OpenProgram has no name for.
};

Words KnownToolNames() {
  Words names;
  for (const ToolName& tool : kOpenProgramTools) {
    for (const std::string& name : SplitWords(tool.theirs, " ")) names.push_back(name);
  }
  return names;
}

bool MatchesPattern(const Value& pattern, const std::string& name) {
  return fnmatch(pattern.Text().c_str(), name.c_str(), 0) == 0;
}

Selection SelectListed(const Value& list, const ToolSet& tools) {
  Selection selection;
  for (const Value& name : list.Items()) {
    if (name.Text() != "skill") tools.ReportIfLacking(name.Text(), name);
    selection.names.push_back(name.Text());
  }
  return selection;
}

Selection SelectToolset(const Value& name) {
  if (name.Text() == "full") return {KnownToolNames(), true};
  const auto* toolset = std::ranges::find(kToolsets, name.Text(), &Toolset::name);
  if (toolset == std::end(kToolsets)) {
    name.LeaveOut(std::string("This toolset is not built into OpenProgram") + kGivesNoTools);
    return {};
  }
  const std::string usual = toolset->has_usual_tools ? kUsualTools : "";
  return {SplitWords(usual + " " + std::string(toolset->others), " ")};
}

Selection SelectPreset(const Value& name) {
  if (Has({"FULL", "BUILT-IN"}, name.Text())) return {KnownToolNames(), true};
  name.LeaveOut(std::string("This preset is not built into OpenProgram") + kGivesNoTools);
  return {};
}

void Narrow(Selection& selection, const Selection& limit) {
  if (limit.is_everything) return;
  if (selection.is_everything) selection = limit;
  std::erase_if(selection.names, [&](const std::string& name) { return !Has(limit.names, name); });
}

// Whether the table switches tools off, or has a setting that might.
bool ForbidsAllTools(const Value& table) {
  const Words keys = {"mode",    "enabled",  "toolset",    "preset",
                      "allowed", "disabled", "web_search", "inherit"};
  bool forbids = false;
  for (const Value& member : table.Members()) {
    if (!member || Has(keys, member.name())) continue;
    member.LeaveOut(std::string("This may be a limit that the importer does not know") +
                    kGivesNoTools);
    forbids |= !member.IsEmpty();
  }
  const Value mode = table["mode"], enabled = table["enabled"];
  if (!Has({"", "automatic", "selected"}, mode.Text())) {
    forbids = true;
    if (mode.Text() != "none") {
      mode.LeaveOut(std::string("The importer does not know this mode") + kGivesNoTools);
    }
  }
  return forbids || (enabled.Is(Kind::kFlag) && !enabled.Flag(true));
}

Selection SelectByTable(const Value& table, const ToolSet& tools) {
  if (ForbidsAllTools(table)) return {};
  const std::string mode = table["mode"].Text();
  const Value enabled = table["enabled"], toolset = table["toolset"], preset = table["preset"];
  const Value allowed = table["allowed"];
  const bool is_listed = enabled && !enabled.Is(Kind::kFlag);
  Selection selection{KnownToolNames(), true};
  if (is_listed) Narrow(selection, SelectListed(enabled, tools));
  if (!toolset.Text().empty()) Narrow(selection, SelectToolset(toolset));
  if (!preset.Text().empty()) Narrow(selection, SelectPreset(preset));

  if (mode == "selected" && preset.Text().empty()) {
    Narrow(selection, SelectListed(allowed, tools));
  } else if (!allowed.Items().empty()) {
    selection.is_everything = false;
    std::erase_if(selection.names, [&](const auto& name) { return !MatchesAny(allowed, name); });
  }
  // A table from before OpenProgram had modes chooses among the default toolset.
  if (mode.empty() && !is_listed && toolset.Text().empty() && preset.Text().empty() &&
      (enabled || !allowed.Items().empty())) {
    Narrow(selection, {SplitWords(kUsualTools, " ")});
  }
  for (const Value& pattern : mode == "selected" ? std::vector<Value>() : allowed.Items()) {
    const auto matches = [&](const std::string& name) { return MatchesPattern(pattern, name); };
    if (std::ranges::none_of(selection.names, matches)) {
      pattern.LeaveOut("It matches none of the tools that the agent could have here.");
    }
  }
  if (table["web_search"].Flag(false)) AddOnce(selection.names, "web_search");
  return selection;
}

Words WithheldNames(const Value& table, const Value& config) {
  const Words known = KnownToolNames();
  Words withheld;
  for (const Value& patterns : {table["disabled"], config["tools"]["disabled"]}) {
    for (const Value& pattern : patterns.Items()) {
      const auto matches = [&](const std::string& name) { return MatchesPattern(pattern, name); };
      if (std::ranges::none_of(known, matches)) {
        pattern.LeaveOut("It matches no tool that the importer knows, so nothing was excluded.");
      }
      std::ranges::copy_if(known, std::back_inserter(withheld), matches);
    }
  }
  if (!table["web_search"].Flag(true)) withheld.push_back("web_search");
  return withheld;
}

}  // namespace

bool MatchesAny(const Value& patterns, const std::string& name) {
  bool matches = false;
  for (const Value& pattern : patterns.Items()) matches |= MatchesPattern(pattern, name);
  return matches;
}

OpenProgramTools ReadOpenProgramTools(const Value& setting, const Value& config) {
  ToolSet tools(kOpenProgramTools);
  const Value table = setting.Is(Kind::kList) ? Value() : setting;
  Selection selection =
      setting.Is(Kind::kList) ? SelectListed(setting, tools) : SelectByTable(table, tools);
  const Words withheld = WithheldNames(table, config);
  for (const std::string& name : withheld) std::erase(selection.names, name);
  if (selection.is_everything && !selection.names.empty()) {
    tools.EnableAll();
  } else {
    for (const std::string& name : selection.names) tools.Enable(name, Value());
  }
  for (const std::string& name : withheld) tools.Disable(name, Value());
  if (config["memory"]["backend"].Text() == "none") tools.DisableMemory();
  return {tools, Has(selection.names, "skill")};
}

}  // namespace splox::importer

#include "importer/tool_set.h"

#include <algorithm>

#include "base/split.h"
#include "base/wording.h"

namespace splox::importer {
namespace {

constexpr char kEveryMemoryTool[] =
    "memory_forget memory_list_chats memory_list_notes memory_read_chat memory_save memory_search";

// These tools also run commands, so a limit on compute_exec must cover them too.
constexpr char kOtherWaysToRunCommands[] =
    "compute_computer compute_job compute_python compute_shell";

std::string PackageOf(const std::string& tool) {
  return tool == "fetch" ? "search" : tool.substr(0, tool.find('_'));
}

}  // namespace

const ToolName* ToolSet::Find(const std::string& theirs) const {
  const auto found = std::ranges::find_if(
      names_, [&](const ToolName& name) { return Has(SplitWords(name.theirs, " "), theirs); });
  return found == names_.end() ? nullptr : &*found;
}

Words ToolSet::Ours(const std::string& theirs, const Value& where) const {
  const ToolName* name = Find(theirs);
  if (name != nullptr && !name->ours.empty()) return SplitWords(name->ours, " ");
  where.LeaveOut("There is no tool " + Literal(theirs) + " here. " +
                 std::string(name != nullptr ? name->advice
                                             : "Write it as a function in the harness's tools/."));
  return {};
}

void ToolSet::Enable(const std::string& theirs, const Value& where) {
  for (const std::string& tool : Ours(theirs, where)) AddOnce(enabled_, tool);
}

void ToolSet::Describe(const std::string& theirs, const Value& note) {
  if (Words tools = Ours(theirs, note); !tools.empty()) notes_.emplace_back(tools, note);
}

void ToolSet::Disable(const std::string& theirs, const Value& where) {
  if (Find(theirs) == nullptr) {
    where.LeaveOut("The importer knows no tool " + Literal(theirs) + ", so nothing was excluded.");
  }
  for (const std::string& tool : Covering(theirs)) AddOnce(disabled_, tool);
}

void ToolSet::EnableMemory() {
  for (const std::string& tool : SplitWords(kEveryMemoryTool, " ")) AddOnce(enabled_, tool);
}

void ToolSet::EnableReading(const Place& agent, Plan& plan) {
  if (Offers("compute_read_file")) return;
  AddOnce(enabled_, "compute_read_file");
  plan.notes.insert(
      {agent, Offers("compute_read_file")
                  ? "It also gets compute_read_file, with which it reads its skills."
                  : "It cannot read its skills while compute_read_file is excluded."});
}

Words ToolSet::Covering(const std::string& theirs) const {
  const ToolName* name = Find(theirs);
  Words tools = name != nullptr ? SplitWords(name->ours, " ") : Words();
  if (Has(tools, "compute_exec")) {
    for (const std::string& other : SplitWords(kOtherWaysToRunCommands, " ")) {
      if (all_) tools.push_back(other);
    }
  }
  if (all_ && Has(tools, "compute_read_file")) tools.push_back("compute_view");
  return tools;
}

bool ToolSet::Offers(const std::string& ours) const {
  if (Has(disabled_, ours) || (without_memory_ && PackageOf(ours) == "memory")) return false;
  return all_ || Has(enabled_, ours);
}

void ToolSet::Declare(Keywords& fields, Plan& plan) const {
  std::vector<Python> sources;
  Words excluded;
  for (const std::string package : {"compute", "search", "memory"}) {
    if (package == "memory" && without_memory_) continue;
    Words chosen;
    for (const std::string& tool : enabled_) {
      if (PackageOf(tool) == package && Offers(tool)) chosen.push_back(tool);
    }
    if (!all_ && chosen.empty()) continue;
    const size_t tools = package == "search" ? 2 : SplitWords(kEveryMemoryTool, " ").size();
    const bool whole = all_ || (package != "compute" && chosen.size() == tools);
    const Python source = Str("system:" + package + (whole ? "" : "#" + Join(chosen, ",")));
    sources.push_back(package == "search" ? Call("*if_set_up", {source}) : source);
    plan.has_optional_tools |= package == "search";
  }
  for (const std::string& tool : all_ ? disabled_ : Words()) {
    if (!without_memory_ || PackageOf(tool) != "memory") excluded.push_back(tool);
  }
  Keywords described;
  for (const auto& [tools, note] : notes_) {
    note.IfUnread("No agent that it applies to has this tool.");
    for (const std::string& tool : tools) {
      if (Offers(tool)) AddText(described, tool, note.Text());
    }
  }

  if (!sources.empty()) fields.emplace_back("tools", List(sources));
  if (!excluded.empty()) fields.emplace_back("exclude_tools", StrList(excluded));
  if (!described.empty()) fields.emplace_back("tool_notes", Dict(described));

  if (all_) {
    plan.Note(
        "\"All tools\" became the packages compute, search and memory. Add others, such as "
        "system:repo, to an agent's tools.");
  }
  if (Offers("search") || Offers("fetch")) {
    plan.Note(
        "The tools search and fetch are offered only once [packages.search] in the node's config "
        "names a search engine, and `splox-node reload` has applied that. Until then, agents run "
        "without them.");
  }
  if (Offers("fetch") || Offers("compute_exec")) {
    plan.Note(
        "A sandbox has no network and none of your files, unless you give it --allow HOST "
        "or --mount.");
  }
}

}  // namespace splox::importer

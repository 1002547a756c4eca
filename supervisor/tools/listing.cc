#include "supervisor/tools/listing.h"

#include <algorithm>
#include <sstream>

#include "base/wording.h"
#include "supervisor/tools/method_tools.h"

namespace splox {
namespace {

using toolhost::Scan;

constexpr std::string_view kSystem = "system:";

std::string ToolPrefix(const std::string& file) {
  std::string prefix;
  for (const char c : file + "/") prefix += c == '/' ? "__" : std::string(1, c);
  return prefix;
}

// An agent may write "notes", "notes.py" or "tools/notes.py".
std::string FileOf(std::string source, const Scan* scan) {
  if (source.ends_with(".py")) source.resize(source.size() - 3);
  const bool is_exact = scan != nullptr && std::ranges::count(scan->files, source) > 0;
  return source.starts_with("tools/") && !is_exact ? source.substr(6) : source;
}

bool IsPresent(ToolCatalog& catalog, Run& run, const Tool& tool) {
  return catalog.WhyAbsent(run.sandbox().tenant(), tool.package, tool.name).empty();
}

std::vector<std::string> AllSources(ToolCatalog& catalog, Run& run, const Scan* scan) {
  std::vector<std::string> sources;
  for (const Tool& tool : catalog.projection().tools()) {
    if (!IsPresent(catalog, run, tool)) continue;
    if (sources.empty() || sources.back() != SourceOf(tool)) sources.push_back(SourceOf(tool));
  }
  if (scan != nullptr) sources.insert(sources.end(), scan->files.begin(), scan->files.end());
  return sources;
}

// Keeps the tools that the text after "#" names.
std::vector<Tool> Narrow(const std::vector<Tool>& tools, const std::string& wanted) {
  std::vector<Tool> kept;
  std::istringstream list(wanted);
  for (std::string name; getline(list >> std::ws, name, ',');) {
    name.erase(name.find_last_not_of(' ') + 1);
    const auto found = std::ranges::find_if(
        tools, [&](const Tool& tool) { return tool.name == name || tool.function == name; });
    if (found != tools.end()) {
      kept.push_back(*found);
      continue;
    }
    std::vector<std::string> names;
    names.reserve(tools.size());
    for (const Tool& tool : tools) names.push_back(tool.name);
    Fail("it has no tool " + Quoted(name) + ". It has: " + Join(names) + ".");
  }
  if (kept.empty()) Fail("name at least one tool after the #.");
  return kept;
}

Task<std::vector<Tool>> ToolsOf(ToolCatalog& catalog, Run& run, std::shared_ptr<Scan> scan,
                                std::string source) {
  if (IsMethodSource(source)) co_return co_await OfferMethods(run, source);
  const std::string key = source.starts_with(kSystem) ? source.substr(kSystem.size()) : "";
  if (run.config().packages.contains(key)) {
    const std::string why = catalog.WhyAbsent(run.sandbox().tenant(), key, "");
    if (!why.empty()) Fail(why);
    std::vector<Tool> tools;
    std::ranges::copy_if(catalog.projection().tools(), std::back_inserter(tools),
                         [&](const Tool& tool) { return tool.package == key; });
    co_return tools;
  }
  const std::string file = FileOf(source, scan.get());
  if (!scan || std::ranges::count(scan->files, file) == 0) {
    const auto sources = AllSources(catalog, run, scan.get());
    Fail("there is no such source." + Suggestion(file, sources) +
         " This sandbox has: " + Join(sources) + ".");
  }
  const ToolResult described =
      co_await run.tool_host()->Describe(scan, file, run.config().tool_timeout);
  if (!described.ok()) Fail(described.text);
  co_return scan->described.at(file);
}

ToolResult UnknownTool(ToolCatalog& catalog, Run& run, const Scan* scan, const std::string& name) {
  std::vector<std::string> known;
  for (const Tool& tool : catalog.projection().tools()) {
    if (IsPresent(catalog, run, tool)) known.push_back(tool.name);
  }
  if (scan != nullptr) {
    for (const auto& [file, tools] : scan->described) {
      for (const Tool& tool : tools) known.push_back(tool.name);
    }
  }
  return ToolResult::Error(error_kind::kUnknownTool,
                           "there is no tool " + Quoted(name) + "." + Suggestion(name, known));
}

}  // namespace

std::string SourceOf(const Tool& tool) {
  if (tool.package.empty() && tool.file.empty()) return "the agent's class";
  return tool.package.empty() ? "tools/" + tool.file + ".py" : std::string(kSystem) + tool.package;
}

Task<Listing> ListTools(ToolCatalog& catalog, Run& run,
                        std::optional<std::vector<std::string>> sources) {
  Listing listing;
  std::shared_ptr<Scan> scan;
  if (toolhost::ToolHost* host = run.tool_host()) {
    const ToolResult scanned = co_await host->Rescan(run.config().tool_timeout);
    if (!scanned.ok()) listing.problems.push_back(scanned.text);
    scan = host->last_scan();
  }
  if (!sources) sources = AllSources(catalog, run, scan.get());
  std::map<std::string, std::string> source_by_name;
  for (const std::string& entry : *sources) {
    try {
      const size_t hash = entry.find('#');
      std::vector<Tool> tools = co_await ToolsOf(catalog, run, scan, entry.substr(0, hash));
      if (hash != std::string::npos) tools = Narrow(tools, entry.substr(hash + 1));
      for (Tool& tool : tools) {
        if (!tool.package.empty() && !IsPresent(catalog, run, tool)) {
          if (hash == std::string::npos) continue;
          Fail(tool.name + ": " +
               catalog.WhyAbsent(run.sandbox().tenant(), tool.package, tool.name));
        }
        if (hash != std::string::npos) listing.named.insert(tool.name);
        const auto [twin, is_new] = source_by_name.emplace(tool.name, SourceOf(tool));
        if (is_new) {
          listing.tools.push_back(std::move(tool));
        } else if (twin->second != SourceOf(tool)) {
          Fail(twin->second + " has a tool " + Quoted(tool.name) + " too. Rename one.");
        }
      }
    } catch (...) {
      listing.problems.push_back("tool source " + Quoted(entry) + ": " + CurrentFailure());
    }
  }
  co_return listing;
}

Task<std::variant<Tool, ToolResult>> FindOwnTool(ToolCatalog& catalog, Run& run,
                                                 std::shared_ptr<Scan> scan, std::string name,
                                                 double timeout_seconds) {
  if (!scan) co_return UnknownTool(catalog, run, nullptr, name);
  for (const auto& [file, tools] : scan->described) {
    const auto found = std::ranges::find(tools, name, &Tool::name);
    if (found != tools.end()) co_return *found;
  }
  // Only files that could hold it are imported, so that a broken one stops no other.
  std::optional<ToolResult> broken;
  for (const std::string& file : scan->files) {
    if (!name.starts_with(ToolPrefix(file))) continue;
    ToolResult described = co_await run.tool_host()->Describe(scan, file, timeout_seconds);
    if (!described.ok()) {
      broken = std::move(described);
      continue;
    }
    for (const Tool& tool : scan->described.at(file)) {
      if (tool.name == name) co_return tool;
    }
  }
  co_return broken ? *broken : UnknownTool(catalog, run, scan.get(), name);
}

}  // namespace splox

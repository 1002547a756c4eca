#include "supervisor/tools/offer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "supervisor/tools/native/worker_tool.h"
#include "supervisor/tools/ssh/hosts.h"

namespace splox {
namespace {

constexpr double kFindProgramsSeconds = 10;

// Returns the program without which the tool cannot work, or empty text.
std::string ProgramFor(const Tool& tool) {
  if (tool.package == "repo") return "git";
  return tool.package == "compute" && tool.name == "compute_computer" ? "Xvfb" : "";
}

// If the sandbox cannot say, no program counts as missing.
Task<std::set<std::string>> FindMissingPrograms(Run& run, const std::vector<Tool>& tools) {
  std::set<std::string> programs;
  for (const Tool& tool : tools) programs.insert(ProgramFor(tool));
  programs.erase("");
  if (programs.empty()) co_return programs;
  const Json question{{"names", programs}};
  const ToolResult found = co_await CallInWorker(run, "find_programs", question, std::vector<Fd>(),
                                                 kFindProgramsSeconds);
  std::erase_if(programs, [&](const std::string& program) {
    return !found.ok() || found.text.find(EncodeJsonString(program)) != std::string::npos;
  });
  co_return programs;
}

// Whether the config and the spec give the tool what it must reach.
bool HasWhatItReaches(const Shares& shares, Sandbox& sandbox, const Tool& tool) {
  if (tool.package.empty()) return true;
  const Config& granted = sandbox.grants().config;
  if (tool.name == "compute_preview") return shares.has_gateway();
  if (tool.name == "compute_target") return !ssh::HostsOf(sandbox).empty();
  if (tool.name == "repo_clone" || tool.name == "repo_pull" || tool.name == "repo_push")
    return !granted.remotes.empty() || !sandbox.spec().harness_git.url.empty();
  if (tool.name == "fetch" && tool.package == "search") {
    return !sandbox.spec().network.is_none() ||
           !granted.packages.at(tool.package).values.allow.empty();
  }
  return true;
}

}  // namespace

Task<Listing> OfferToModel(const Shares& shares, Run& run, Listing listing) {
  const std::set<std::string> missing = co_await FindMissingPrograms(run, listing.tools);
  std::erase_if(listing.tools, [&](const Tool& tool) {
    if (listing.named.contains(tool.name)) return false;
    return missing.contains(ProgramFor(tool)) || !HasWhatItReaches(shares, run.sandbox(), tool);
  });
  const bool has_targets = !ssh::HostsOf(run.sandbox()).empty();
  for (Tool& tool : listing.tools) {
    if (!tool.brief) continue;
    tool.description = tool.brief->description;
    tool.schema_text = has_targets ? tool.brief->schema : tool.brief->schema_without_target;
  }
  co_return listing;
}

}  // namespace splox

#include "supervisor/tools/harness_check.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/cron.h"
#include "base/wording.h"
#include "supervisor/runs/harness.h"
#include "supervisor/tools/listing.h"

namespace splox {
namespace {

HarnessProblem ProblemAt(const Json& place, std::string message) {
  return {place.at("file"), place.at("line"), std::move(message), place.value("warning", false)};
}

void CheckNamedTools(const Json& agent, const Listing& listing,
                     std::vector<HarnessProblem>& problems) {
  std::vector<std::string> names;
  for (const Tool& tool : listing.tools) names.push_back(tool.name);
  for (const auto& sub_agent : agent.at("sub_agents").items()) names.push_back(sub_agent.key());
  for (const Json& named : agent.at("named_tools")) {
    const std::string who = agent.at("agent"), field = named.at("field"), name = named.at("name");
    if (std::ranges::count(names, name) > 0) continue;
    problems.push_back(ProblemAt(named, (who + ": ").append(field) + " has " + Quoted(name) +
                                            ", which is none of its tools." +
                                            Suggestion(name, names)));
    problems.back().warning = true;
  }
}

// Only the node knows which sources there are.
Task<void> CheckSources(ToolCatalog& catalog, Run& run, Json agent,
                        std::vector<HarnessProblem>& problems) {
  const std::string who = agent.at("agent").get<std::string>() + ": ";
  std::vector<std::string> sources = agent.at("sources");
  const Listing listing = co_await ListTools(catalog, run, std::move(sources));
  for (const std::string& problem : listing.problems) {
    problems.push_back(
        ProblemAt(agent.at("tools_at"), who + problem.substr(0, problem.find('\n'))));
  }
  if (listing.problems.empty()) CheckNamedTools(agent, listing, problems);
  for (const Tool& tool : listing.tools) {
    if (!agent.at("sub_agents").contains(tool.name)) continue;
    problems.push_back(ProblemAt(agent.at("agents_at"), who + "a sub-agent and a tool of " +
                                                            SourceOf(tool) + " are both called " +
                                                            Quoted(tool.name) + ". Rename one."));
  }
}

Task<void> CheckFile(ToolCatalog& catalog, Run& run, std::string file,
                     std::vector<HarnessProblem>& problems) {
  const Config& config = run.sandbox().grants().config;
  std::string request =
      toolhost::CheckRequest{file, run.sandbox().tenant(), KeysOf(config.providers),
                             KeysOf(config.endpoints), KeysOf(config.mcp)}
          .Encode();
  const std::string reply = co_await AskHarness(run, std::move(request));
  const Json found = ParseJson(reply);
  for (const Json& problem : found.at("problems")) {
    problems.push_back(ProblemAt(problem, problem.at("message")));
  }
  for (const Json& schedule : found.at("schedules")) {
    try {
      Cron(schedule.at("cron"), schedule.at("time_zone")).Next(0);
    } catch (...) {
      problems.push_back(ProblemAt(schedule, CurrentFailure()));
    }
  }
  for (const Json& agent : found.at("agents")) co_await CheckSources(catalog, run, agent, problems);
}

}  // namespace

Task<std::vector<HarnessProblem>> CheckHarness(ToolCatalog& catalog, Run& run) {
  const std::string listed =
      co_await AskHarness(run, toolhost::EncodeRequest(toolhost::Op::kFiles));
  const std::vector<std::string> files = ParseJson(listed);
  std::vector<HarnessProblem> problems;
  // One at a time, so that a file that hangs or ends the host hides no other's problems.
  for (const std::string& file : files) {
    try {
      co_await CheckFile(catalog, run, file, problems);
    } catch (...) {
      problems.push_back({file, 0, CurrentFailure()});
    }
  }
  std::ranges::stable_sort(problems, {}, [](const HarnessProblem& problem) {
    return std::tie(problem.file, problem.line);
  });
  co_return problems;
}

}  // namespace splox

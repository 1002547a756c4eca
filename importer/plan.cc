#include "importer/plan.h"

#include <algorithm>

#include "base/ascii.h"
#include "cli/terminal.h"
#include "importer/syntax/text_file.h"

namespace splox::importer {

void Plan::Add(Agent agent) {
  constexpr size_t kLongestAgentName = 200;
  if (IsBlank(agent.name) || agent.name.size() > kLongestAgentName || !IsUtf8(agent.name) ||
      cli::OneLine(agent.name) != agent.name) {
    throw BadInput(agent.place, "an agent's name must be one line of 1 to 200 bytes of UTF-8.");
  }
  if (const auto twin = std::ranges::find(agents, agent.name, &Agent::name); twin != agents.end()) {
    throw BadInput(agent.place,
                   twin->place.file + " has an agent " + Literal(agent.name) + " too.");
  }
  if (agents.size() == kMostAgents) throw BadInput(agent.place, "there are more than 500 agents.");
  agents.push_back(std::move(agent));
}

Actor& Plan::AddActor(const std::string& name, const std::string& agent, const Value& where) {
  if (actors.size() == kMostAgents) where.Fail("there are more than 500 actors.");
  const std::string ours = Unique(Slug(name, "actor"), '-', [&](const std::string& candidate) {
    return std::ranges::find(actors, candidate, &Actor::name) != actors.end();
  });
  if (ours != name) Note(where, "Its actor is named " + ours + ", to fit the rules for names.");
  return actors.emplace_back(Actor{.name = ours, .agent = agent});
}

}  // namespace splox::importer

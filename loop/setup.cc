#include "loop/setup.h"

#include "loop/json.h"
#include "loop/mcp/servers.h"
#include "rpc/wire.h"

namespace splox::loop {
namespace {

asio::awaitable<Toolbox> ListTools(const Agent& agent, rpc::Run::Client& run) {
  auto request = run.toolsRequest();
  const auto listed = mcp::OtherSources(agent.tool_sources);
  auto sources = request.initSources(listed.size());
  for (unsigned i = 0; i < sources.size(); ++i) sources.set(i, AsText(listed[i]));
  const auto listing = co_await rpc::Await(request.send());
  std::string problems;
  for (const auto problem : listing.getProblems()) problems += "\n" + FromWire(problem);
  if (!problems.empty()) {
    throw std::runtime_error("agent \"" + agent.name +
                             "\" names tools that cannot be offered:" + problems);
  }
  std::vector<Tool> tools;
  for (const auto tool : listing.getTools()) {
    tools.push_back({FromWire(tool.getName()), FromWire(tool.getDescription()),
                     FromWire(tool.getInputSchema())});
  }
  co_return Toolbox(std::move(tools));
}

asio::awaitable<void> AddSubAgents(const Agent& agent, rpc::Run::Client& run,
                                   rpc::Journal::Client& journal, Toolbox& toolbox) {
  for (const std::string& name : agent.sub_agents) {
    auto ask = run.agentRequest();
    ask.setProgram(AsText(agent.program));
    ask.setName(AsText(name));
    const auto declared = co_await rpc::Await(ask.send());
    const Tool tool = AgentAsTool(FromWire(declared.getSpec()));
    toolbox.Add(tool);
    auto add = journal.addAgentRequest();
    add.initTool().setName(AsText(tool.name));
    add.getTool().setInputSchema(AsText(tool.input_schema));
    add.setProgram(AsText(agent.program));
    add.setAgent(AsText(name));
    co_await rpc::Await(add.send().ignoreResult());
  }
}

asio::awaitable<void> DescribeSkills(Agent& agent, rpc::Run::Client& run) {
  if (agent.skills.empty()) co_return;
  auto request = run.skillsRequest();
  auto names = request.initNames(agent.skills.size());
  for (unsigned i = 0; i < names.size(); ++i) names.set(i, AsText(agent.skills[i].name));
  const auto found = co_await rpc::Await(request.send());
  agent.skills.clear();
  for (const auto skill : found.getSkills()) {
    agent.skills.push_back(
        {FromWire(skill.getName()), FromWire(skill.getDescription()), FromWire(skill.getPath())});
  }
}

}  // namespace

asio::awaitable<Answerer> AskWhoAnswers(const Task& task, rpc::Run::Client run) {
  auto request = run.agentRequest();
  request.setProgram(AsText(task.program));
  request.setName(AsText(task.agent));
  if (task.agent.empty()) {
    const Json asked = {{"text", task.message}, {"chat_id", task.chat}, {"user_id", task.user_id}};
    request.setAsked(AsText(DumpJson(asked)));
  }
  const auto declared = co_await rpc::Await(request.send());
  Agent agent =
      ReadAgent(FromWire(declared.getProgram()), FromWire(declared.getSpec()), task.overrides);
  if (!task.output_schema.empty() && !ParseJsonOrNull(task.output_schema).is_object()) {
    throw std::runtime_error("the schema for the answer is not a JSON object.");
  }
  agent.output_schema = task.output_schema;
  co_return Answerer{std::move(agent), FromWire(declared.getMessage())};
}

asio::awaitable<Toolbox> GatherTools(HttpClient& http, Agent& agent, rpc::Run::Client run,
                                     rpc::Journal::Client journal) {
  Toolbox toolbox = co_await ListTools(agent, run);
  co_await AddSubAgents(agent, run, journal, toolbox);
  co_await DescribeSkills(agent, run);
  co_await mcp::AddServers(http, agent.tool_sources, agent.tool_timeout > 0, run, journal, toolbox);
  toolbox.Customize(agent.excluded_tools, agent.tool_notes);
  co_return toolbox;
}

}  // namespace splox::loop

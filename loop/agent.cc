#include "loop/agent.h"

#include "base/tool_names.h"
#include "loop/json.h"

namespace splox::loop {
namespace {

[[noreturn]] void Refuse(const Agent& agent, const std::string& why) {
  // An agent that a tool or a script has declared has no program.
  const std::string place =
      agent.program.empty() ? "" : "in programs/" + agent.program + "/main.py ";
  throw std::runtime_error("agent \"" + agent.name + "\" " + place + why);
}

void ChooseModel(const Json& config, const Overrides& overrides, Agent& agent) {
  const std::string& provider = TextMember(config, "text_llm_provider");
  const std::string& endpoint = TextMember(config, "text_llm_endpoint_id");
  if (!provider.empty() && !endpoint.empty()) {
    Refuse(agent, "names both provider and text_llm_endpoint_id. Keep one of them.");
  }
  agent.endpoint = overrides.provider.empty() && !endpoint.empty();
  agent.provider = overrides.provider.empty() ? provider + endpoint : overrides.provider;
  if (agent.provider.empty()) {
    Refuse(agent,
           "names neither provider nor text_llm_endpoint_id. Add provider=\"SLUG\" for one of the "
           "node's [providers], or text_llm_endpoint_id=\"UUID\" for one of its [endpoints].");
  }
  agent.model = overrides.model.empty() ? TextMember(config, "text_llm_model") : overrides.model;
  if (agent.model.empty()) Refuse(agent, "names no model. Add model=\"NAME\" to its declaration.");
}

void ReadToolFields(const Json& config, Agent& agent) {
  if (const Json& limit = Member(config, "tool_timeout"); !limit.is_null()) {
    if (!limit.is_number() || limit <= 0) {
      Refuse(agent, "has tool_timeout=" + DumpJson(limit) + ". Give seconds above zero.");
    }
    agent.tool_timeout = limit.get<double>();
  }
  if (const Json& names = Member(config, "exclude_tools"); !names.is_null())
    names.get_to(agent.excluded_tools);
  if (const Json& notes = Member(config, "tool_notes"); !notes.is_null())
    notes.get_to(agent.tool_notes);
}

void ReadThinking(const Json& declared, const Overrides& overrides, Agent& agent) {
  if (declared != true && !declared.is_object()) return;
  Thinking& thinking = agent.thinking.emplace();
  thinking.prompt = TextMember(declared, "prompt");
  // A run that is sent to another provider, such as a script, must not reach the declared ones.
  if (overrides.provider.empty()) {
    thinking.provider = TextMember(declared, "provider");
    thinking.model = TextMember(declared, "model");
  }
  if (thinking.model.empty()) thinking.model = agent.model;
  Json settings = Json::object();
  for (const char* key : {"max_output_tokens", "temperature"}) {
    if (const Json& value = Member(declared, key); !value.is_null()) settings[key] = value;
  }
  thinking.settings = DumpJson(settings);
  if (const Json& least = Member(declared, "min_input_length"); !least.is_null())
    least.get_to(thinking.min_input_length);
}

std::string ToolNameOf(const std::string& agent) {
  std::string name = SubAgentToolName(agent);
  if (name.empty()) {
    throw std::runtime_error(
        "the sub-agent \"" + agent +
        "\" needs an ASCII letter or digit in its name, which becomes a tool's.");
  }
  return name;
}

}  // namespace

Agent ReadAgent(std::string program, std::string_view spec, const Overrides& overrides) {
  const Json declared = ParseJson(spec);
  Json config = Member(declared, "config");
  Agent agent{.program = std::move(program),
              .name = TextMember(declared, "name"),
              .system_prompt = TextMember(config, "system_prompt")};
  ChooseModel(config, overrides, agent);

  for (const Json& source : Member(declared, "tools")) {
    if (!source.is_string()) Refuse(agent, "has " + DumpJson(source) + " in tools, not a string.");
    agent.tool_sources.push_back(source.get<std::string>());
  }
  for (const Json& name : Member(declared, "skills"))
    agent.skills.push_back({name.get<std::string>()});
  for (const Json& name : Member(declared, "agents"))
    agent.sub_agents.push_back(name.get<std::string>());
  if (const Json& cap = Member(config, "max_iterations"); !cap.is_null()) {
    if (!cap.is_number_unsigned() || cap == 0) {
      Refuse(agent, "has max_iterations=" + DumpJson(cap) + ". Give a whole number from 1.");
    }
    agent.max_iterations = cap.get<uint64_t>();
  }
  ReadToolFields(config, agent);
  ReadThinking(Member(config, "thinking"), overrides, agent);
  if (config.is_object()) config.erase("system_prompt");
  agent.settings = DumpJson(config);
  return agent;
}

std::string DefaultSystemPrompt(const Agent& agent) {
  std::string prompt = agent.system_prompt;
  if (!agent.sandbox_section.empty()) AddSection(prompt, agent.sandbox_section);
  if (agent.skills.empty()) return prompt;
  AddSection(prompt,
             "# Skills\n\nBefore a task that one of these fits, read its file and follow it.\n\n");
  for (const Skill& skill : agent.skills) {
    prompt += "- " + skill.name + " (" + skill.path + "): " + skill.description + "\n";
  }
  return prompt;
}

void AddSection(std::string& prompt, std::string_view section) {
  prompt.append(prompt.empty() ? "" : "\n\n").append(section);
}

Tool AgentAsTool(std::string_view spec) {
  const Json declared = ParseJson(spec);
  const std::string& name = TextMember(declared, "name");
  const std::string& description = TextMember(Member(declared, "config"), "description");
  return {
      .name = ToolNameOf(name),
      .description = description.empty() ? "Call the " + name + " agent" : description,
      .input_schema =
          R"({"type":"object","properties":{"prompt":{"type":"string","description":)"
          R"("The whole task. The agent shares your files, but sees nothing else of this chat."}},)"
          R"("required":["prompt"],"additionalProperties":false})",
      .is_agent = true};
}

}  // namespace splox::loop

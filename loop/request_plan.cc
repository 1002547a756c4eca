#include "loop/request_plan.h"

#include <algorithm>

#include "loop/answer_schema.h"
#include "loop/hook_messages.h"

namespace splox::loop {
namespace {

constexpr const char* kGenerationKeys[] = {
    "reasoning", "max_output_tokens", "temperature", "top_p", "top_k", "seed",
    "stop",      "cache_control",     "modalities"};

Json GenerationOf(const Json& settings) {
  Json generation = Json::object();
  for (const char* key : kGenerationKeys) {
    if (settings.contains(key)) generation[key] = settings.at(key);
  }
  return generation;
}

std::string EditSettings(const std::string& own, const Json& edit) {
  if (!edit.contains("generation") && !edit.contains("tool_choice")) return own;
  const Json declared = ParseJson(own);
  Json settings = GenerationOf(edit.contains("generation") ? edit.at("generation") : declared);
  const std::string& choice =
      TextMember(edit.contains("tool_choice") ? edit : declared, "tool_choice");
  if (!choice.empty()) settings["tool_choice"] = choice;
  return DumpJson(settings);
}

Toolbox EditTools(const Toolbox& own, const Json& listed) {
  Toolbox edited;
  for (const Json& entry : listed) {
    const std::string& name = TextMember(entry, "name");
    const auto found = std::ranges::find(own.tools(), name, &Tool::name);
    if (found == own.tools().end()) {
      throw std::runtime_error("context.build offers the tool \"" + name +
                               "\", which the agent does not have. Add its source to the agent's "
                               "tools.");
    }
    Tool tool = *found;
    if (entry.contains("description")) tool.description = TextMember(entry, "description");
    if (entry.contains("input_schema")) tool.input_schema = DumpJson(entry.at("input_schema"));
    edited.Add(std::move(tool));
  }
  return edited;
}

}  // namespace

RequestPlan PlanRequest(const Agent& agent, const Toolbox& toolbox,
                        const std::vector<Message>& window, const Json& edit) {
  RequestPlan plan{
      .model = TextMember(edit, "model"),
      .system = edit.contains("system") ? TextMember(edit, "system") : DefaultSystemPrompt(agent),
      .settings = EditSettings(agent.settings, edit)};
  // The caller's output schema applies even if the hook has replaced the prompt.
  if (!agent.output_schema.empty()) AddSection(plan.system, SchemaInstruction(agent.output_schema));
  if (edit.contains("messages")) plan.messages = FromHook(edit.at("messages"), window);
  if (edit.contains("tools")) plan.tools = EditTools(toolbox, edit.at("tools"));
  plan.offers_tools = plan.tools || !plan.messages;
  return plan;
}

std::string DescribeForHooks(const Agent& agent, const Toolbox& toolbox) {
  Json skills = Json::array(), tools = Json::array();
  for (const Skill& skill : agent.skills) {
    skills.push_back(
        {{"name", skill.name}, {"description", skill.description}, {"path", skill.path}});
  }
  for (const Tool& tool : toolbox.tools()) {
    tools.push_back({{"name", tool.name},
                     {"description", tool.description},
                     {"input_schema", Verbatim(tool.input_schema)}});
  }
  const Json settings = ParseJson(agent.settings);
  return DumpJson(
      {{"system", agent.system_prompt},
       {"default_system", DefaultSystemPrompt(agent)},
       {"sandbox", agent.sandbox_section},
       {"skills", std::move(skills)},
       {"output_schema", agent.output_schema.empty() ? Json() : Verbatim(agent.output_schema)},
       {"tools", std::move(tools)},
       {"tool_choice", Member(settings, "tool_choice")},
       {"generation", GenerationOf(settings)}});
}

}  // namespace splox::loop

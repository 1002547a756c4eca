#include "importer/frameworks/bos_agents.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/wording.h"
#include "cli/terminal.h"
#include "importer/providers.h"
#include "importer/skills.h"
#include "importer/syntax/parsers.h"
#include "importer/tool_set.h"

namespace splox::importer {
namespace {

constexpr ToolName kBosTools[] = {
    {"ReadFile", "compute_read_file"},
    {"WriteFile", "compute_write_file"},
    {"EditFile", "compute_edit"},
    {"GlobSearch", "compute_glob"},
    {"GrepSearch", "compute_grep"},
    {"Bash", "compute_exec"},
    {"Repl", "compute_python"},
    {"WebSearch", "search"},
    {"WebFetch", "fetch"},
    {"UpdateMemory", "memory_save memory_forget"},
    {"PowerShell", "", "Sandboxes run Linux: use Bash."},
    {"AskSubagent ListAgents", "", "Each sub-agent is a tool of its own, with its description."},
    {"LoadSkill UnloadSkill SearchSkills", "", "The prompt lists the skills, which are files."},
    {"SendMail", "", "Use sub-agents, or system:email for real mail."},
    {"NotebookEdit Sleep TodoRead TodoWrite", "", "A command or a file can do its work."},
};

Words TextsOf(const Value& list) {
  if (list.Is(Kind::kText) && list.Text() == "*") return {"*"};
  Words texts;
  for (const Value& item : list.Items()) texts.push_back(item.Text());
  return texts;
}

// The items of a list of names, without "*".
std::vector<Value> NamedIn(const Value& list) {
  std::vector<Value> items = list.Is(Kind::kText) ? std::vector<Value>() : list.Items();
  std::erase_if(items, [](const Value& item) { return item.Text() == "*"; });
  return items;
}

void ReadBosModel(const Value& given, const BosProject& project, Agent& agent, Plan& plan) {
  const BosModel model =
      given.Text().empty() ? project.fallback_model : BosModel{given.Text(), given.place()};
  std::string provider, name = model.name;
  if (const size_t slash = name.find('/'); slash != std::string::npos) {
    provider = name.substr(0, slash);
    name.erase(0, slash + 1);
    if (IsBlank(provider) || IsBlank(name)) {
      throw BadInput(model.place, "it must be provider/model, as in openai/gpt-6.2-sol.");
    }
  }
  constexpr std::pair<const char*, const char*> kFamilies[] = {
      {"gpt-", "openai"}, {"o1", "openai"},         {"o3", "openai"},
      {"o4", "openai"},   {"claude-", "anthropic"}, {"gemini-", "gemini"}};
  for (const auto& [prefix, owner] : kFamilies) {
    if (provider.empty() && name.starts_with(prefix)) provider = owner;
  }
  if (model.place.line == 0 && !name.empty()) plan.Note("$BOS_MODEL gave the default model.");
  if (provider.empty()) NoteMissingModel(agent.place, plan);
  AddText(agent.fields, "provider", ProviderSlug(provider, model.place, plan));
  AddText(agent.fields, "model", name);
}

class BosPlugins {
 public:
  explicit BosPlugins(const Value& settings)
      : bindings_(settings["plugin-bindings"]),
        listed_(static_cast<bool>(settings["plugins"]["enabled"])),
        enabled_(TextsOf(settings["plugins"]["enabled"])),
        disabled_(TextsOf(settings["plugins"]["disabled"])) {
    const Words known = {"SubagentPlugin", "SkillsPlugin", "MemoryPlugin"};
    const std::string advice = " has no match here. Own tools and hooks can do a plugin's work.";
    for (const Value& plugin : NamedIn(settings["plugins"]["enabled"])) {
      if (!Has(known, plugin.Text())) plugin.LeaveOut(Literal(plugin.Text()) + advice);
    }
    for (const Value& binding : bindings_.Members()) {
      if (!Has(known, binding.name())) {
        binding.LeaveOut("This plugin" + advice);
      } else {
        binding.IfUnread("This plugin, or its tool, is not enabled.");
      }
    }
  }

  bool IsOn(const std::string& plugin) const {
    if (Has(disabled_, plugin) || Has(disabled_, "*")) return false;
    return !listed_ || Has(enabled_, "*") || Has(enabled_, plugin);
  }

  bool IsAskedFor(const std::string& plugin) const {
    return IsOn(plugin) && (Has(enabled_, plugin) || bindings_[plugin]);
  }

  Value Binding(const std::string& plugin) const {
    return IsOn(plugin) ? bindings_[plugin] : Value();
  }

 private:
  Value bindings_;
  bool listed_;
  Words enabled_;
  Words disabled_;
};

// Which tools, skills or sub-agents an agent may use. Each list has names, or "*" for all.
struct BosAccess {
  Value allowed;
  Value excluded;
  bool is_open = false;  // Without an `allowed` list, all are allowed.

  bool Excludes(const std::string& name) const {
    const Words names = TextsOf(excluded);
    return Has(names, name) || Has(names, "*");
  }
  bool Allows(const std::string& name) const {
    const Words names = TextsOf(allowed);
    return !Excludes(name) && (Has(names, name) || Has(names, "*") || (is_open && !allowed));
  }
};

ToolSet ChooseBosTools(const BosAccess& access) {
  ToolSet tools(kBosTools);
  if (access.Excludes("*")) return tools;
  if (access.Allows("*")) tools.EnableAll();
  for (const Value& tool : NamedIn(access.allowed)) {
    // These two come with the agent's sub-agents and skills.
    if (!Has({"AskSubagent", "LoadSkill"}, tool.Text())) tools.Enable(tool.Text(), tool);
  }
  for (const Value& tool : NamedIn(access.excluded)) tools.Disable(tool.Text(), tool);
  return tools;
}

Words ReadBosSkills(const BosAccess& access, const Value& preload, const BosProject& project,
                    Agent& agent, Plan& plan) {
  for (const Value& list : {access.allowed, preload}) {
    for (const Value& skill : NamedIn(list)) {
      if (project.skills.contains(skill.Text())) continue;
      skill.LeaveOut("The project has no skill " + Literal(skill.Text()) + " of its own.");
    }
  }
  // Marks the lists as read.
  for (const Value& list : {access.allowed, access.excluded}) TextsOf(list);
  Words names;
  for (const auto& [name, folder] : project.skills) {
    if (access.Excludes(name)) continue;
    if (Has(TextsOf(preload), name)) {
      agent.prompt += (agent.prompt.empty() ? "" : "\n\n") +
                      Trimmed(SplitFrontMatter(ReadText(folder / "SKILL.md")).body);
      plan.Note(preload, "The text of each skill was added to the agent's prompt.");
    }
    if (access.Allows(name)) names.push_back(CopySkill(folder, plan));
  }
  return names;
}

Words ReadBosSubAgents(const BosAccess& access, const std::string& self,
                       const BosProject& project) {
  Words names;
  if (access.Allows("*")) {
    names = project.agents;
    std::erase(names, self);
  }
  for (const Value& name : NamedIn(access.allowed)) {
    AddOnce(names, DefinedAgent(name, name.Text(), project));
  }
  std::erase_if(names, [&](const std::string& name) { return access.Excludes(name); });
  return names;
}

void DeclareBosTools(ToolSet tools, const Words& skills, Agent& agent, Plan& plan) {
  if (!skills.empty()) tools.EnableReading(agent.place, plan);
  tools.Declare(agent.fields, plan);
  if (!skills.empty()) agent.fields.emplace_back("skills", StrList(skills));
}

constexpr char kBosMemoryAdvice[] =
    "Memory is notes and earlier chats here. Say in the prompt what to keep.";

// Today's BOS has a table of tools, and plugins for skills, sub-agents and memory.
void ReadBosPlugins(const Value& settings, const BosProject& project, Agent& agent, Plan& plan) {
  const BosPlugins plugins(settings);
  const BosAccess access{settings["tools"]["enabled"], settings["tools"]["disabled"], true};
  ToolSet tools = ChooseBosTools(access);
  for (const Value& usage : settings["tools"]["usages"].Members()) {
    tools.Describe(usage.name(), usage);
  }
  if (access.Excludes("*")) return DeclareBosTools(tools, {}, agent, plan);
  if (plugins.IsAskedFor("MemoryPlugin")) tools.EnableMemory();
  if (!plugins.IsOn("MemoryPlugin")) tools.DisableMemory();
  for (const Value& setting : plugins.Binding("MemoryPlugin").Members()) {
    setting.LeaveOut(kBosMemoryAdvice);
  }

  Words skills;
  if (plugins.IsOn("SkillsPlugin") && !access.Excludes("LoadSkill") &&
      (access.Allows("LoadSkill") || plugins.IsAskedFor("SkillsPlugin"))) {
    const Value binding = plugins.Binding("SkillsPlugin");
    skills = ReadBosSkills({binding["allow"], binding["exclude"], true}, binding["preload"],
                           project, agent, plan);
  }
  DeclareBosTools(tools, skills, agent, plan);
  if (!access.Excludes("AskSubagent")) {
    const Value binding = plugins.Binding("SubagentPlugin");
    agent.sub_agents =
        ReadBosSubAgents({binding["enabled"], binding["disabled"]}, agent.name, project);
  }
  if (Has(TextsOf(settings["plugins"]["enabled"]), "*")) {
    plan.Note(settings["plugins"]["enabled"],
              "Of all plugins, those for sub-agents, skills and memory have a match.");
  }
}

// An older BOS has two lists for each kind, and allows nothing that they do not name.
void ReadOlderBosLists(const Value& settings, const BosProject& project, Agent& agent, Plan& plan) {
  const auto access = [&](const std::string& kind) {
    return BosAccess{settings[kind], settings["exclude_" + kind]};
  };
  const BosAccess memories = access("memories");
  ToolSet tools = ChooseBosTools(access("tools"));
  if (tools.all() && !(memories.Allows("*") && memories.excluded.IsEmpty())) tools.DisableMemory();
  for (const Value& list : {memories.allowed, memories.excluded}) list.LeaveOut(kBosMemoryAdvice);
  for (const char* key : {"skills", "exclude_skills", "subagents", "exclude_subagents"}) {
    if (settings[key].IsEmpty()) TextsOf(settings[key]);  // An empty list needs no report.
    settings[key].IfUnread("It needs the tool LoadSkill or AskSubagent, which is not enabled.");
  }
  Words skills;
  if (access("tools").Allows("LoadSkill")) {
    skills = ReadBosSkills(access("skills"), Value(), project, agent, plan);
  }
  DeclareBosTools(tools, skills, agent, plan);
  if (access("tools").Allows("AskSubagent")) {
    agent.sub_agents = ReadBosSubAgents(access("subagents"), agent.name, project);
  }
}

// The first versions of BOS had a table of sections.
std::string BosPrompt(const Value& prompt) {
  if (!prompt.Is(Kind::kTable)) return prompt.Text();
  Words sections;
  for (const Value& section : prompt.Members()) sections.push_back(Trimmed(section.Text()));
  return Join(sections, "\n\n");
}

void LeaveOutOfBosAgent(const Value& settings) {
  settings["agent_name"].LeaveOut("An actor has its own memory. Elsewhere, use --memory-scope.");
  for (const char* key : {"max_iteration_handoff", "shutdown_handoff"}) {
    settings[key].LeaveOut("No closing message is written. A chat goes on from its history.");
  }
  const Value filter = settings["tool_noise_filter"];
  if (filter.Text() != "keep_all") {
    filter.LeaveOut("Tool results stay in the history. hooks/context.py can drop them.");
  }
  if (const Value attribution = settings["history_attribution"]; attribution.Flag(false)) {
    attribution.LeaveOut("Each actor has a chat of its own, so no speaker is named.");
  }
}

}  // namespace

std::string DefinedAgent(const Value& name, const std::string& text, const BosProject& project) {
  if (!Has(project.agents, text)) {
    name.Fail("there is no agent " + Literal(text) + ". The files define " +
              Join(project.agents, ", ") + "; one that code defines needs a table in [agents].");
  }
  return text;
}

Agent ReadBosAgent(const BosSpec& spec, const BosProject& project, Plan& plan) {
  const Value& settings = spec.settings;
  Agent agent{
      .name = spec.name, .place = spec.place, .prompt = BosPrompt(settings["system_prompt"])};
  AddText(agent.fields, "description", settings["description"].Text());
  ReadBosModel(settings["model"], project, agent, plan);

  const Value tools = settings["tools"];
  const bool is_older =
      tools ? !tools.Is(Kind::kTable) : project.is_older || settings["exclude_tools"];
  (is_older ? ReadOlderBosLists : ReadBosPlugins)(settings, project, agent, plan);

  AddText(agent.fields, "reasoning",
          settings["reasoning_effort"].Choice({"low", "medium", "high"}));
  agent.fields.emplace_back("max_iterations", Num(settings["max_iterations"].Count(80)));
  // BOS's max_tokens is the history's size at which it is summarised, not a cap on a reply.
  agent.fields.emplace_back("context_memory",
                            Dict({{"context_tokens", Num(settings["max_tokens"].Count(131072))}}));
  LeaveOutOfBosAgent(settings);
  return agent;
}

}  // namespace splox::importer

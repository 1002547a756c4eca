#include <algorithm>
#include <cstdlib>

#include "supervisor/cli/import/frameworks/bos_specs.h"
#include "supervisor/cli/import/frameworks/frameworks.h"
#include "supervisor/cli/import/providers.h"
#include "supervisor/cli/import/skills.h"
#include "supervisor/cli/import/syntax/parsers.h"
#include "supervisor/cli/import/tool_set.h"
#include "supervisor/cli/terminal.h"
#include "supervisor/wording.h"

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

struct BosModel {
  std::string name;
  Place place;
};

struct BosProject {
  Words agents;
  BosModel fallback_model;
  std::map<std::string, fs::path> skills;
  bool is_older = false;  // Its config has [[platform.agents]], their defaults, or [main].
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

// Only this one variable is taken: the others are credentials.
BosModel ModelInEnvFile(const fs::path& file) {
  BosModel model;
  int number = 0;
  const std::string text = ReadText(file);
  for (const std::string_view line : cli::Lines(text)) {
    ++number;
    Words words = Split(line.substr(0, line.find(" #")), " \t=\"'");
    if (!words.empty() && words[0] == "export") words.erase(words.begin());
    if (words.size() == 2 && words[0] == "BOS_MODEL") model = {words[1], {file, number, words[0]}};
  }
  return model;
}

// In BOS's order, so that each later source wins.
BosModel FallbackModel(const Value& config, const fs::path& home) {
  BosModel model;
  const auto consider = [&](const Value& value) {
    if (!value.Text().empty()) model = {value.Text(), value.place()};
  };
  consider(config["exts"]["ep_provider"]["litellm"]["model"]);
  if (const char* name = getenv("BOS_MODEL"); name != nullptr && *name != '\0' && IsUtf8(name)) {
    model = {name, {.file = "$BOS_MODEL"}};
  }
  consider(config["platform"]["envs"]["BOS_MODEL"]);
  const fs::path file = home / config["platform"]["envfile"].Text();
  std::error_code error;
  const BosModel saved = fs::is_regular_file(file, error) ? ModelInEnvFile(file) : BosModel();
  return saved.name.empty() ? model : saved;
}

void ReadBosModel(const Value& given, const BosProject& project, Agent& agent, Plan& plan) {
  const BosModel model =
      given.Text().empty() ? project.fallback_model : BosModel{given.Text(), given.place()};
  std::string provider, name = model.name;
  if (const size_t slash = name.find('/'); slash != std::string::npos) {
    provider = name.substr(0, slash);
    name.erase(0, slash + 1);
    if (Trim(provider).empty() || Trim(name).empty()) {
      throw BadInput(model.place, "it must be provider/model, as in openai/gpt-4o.");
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
  for (const Value& list : {access.allowed, access.excluded}) TextsOf(list);  // Counts as read.
  Words names;
  for (const auto& [name, folder] : project.skills) {
    if (access.Excludes(name)) continue;
    if (Has(TextsOf(preload), name)) {
      agent.prompt += (agent.prompt.empty() ? "" : "\n\n") +
                      Trim(SplitFrontMatter(ReadText(folder / "SKILL.md")).body);
      plan.Note(preload, "The text of each skill was added to the agent's prompt.");
    }
    if (access.Allows(name)) names.push_back(CopySkill(folder, plan));
  }
  return names;
}

std::string DefinedAgent(const Value& name, const std::string& text, const BosProject& project) {
  if (!Has(project.agents, text)) {
    name.Fail("there is no agent " + Literal(text) + ". The files define " +
              Join(project.agents, ", ") + "; one that code defines needs a table in [agents].");
  }
  return text;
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
  for (const Value& section : prompt.Members()) sections.push_back(Trim(section.Text()));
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

void AddOverrides(const Agent& base, const Agent& changed, Actor& actor) {
  if (changed.prompt != base.prompt) actor.prompt = changed.prompt;
  for (const auto& field : changed.fields) {
    if (std::ranges::find(base.fields, field) == base.fields.end()) actor.fields.push_back(field);
  }
  for (const auto& [name, value] : base.fields) {
    if (std::ranges::count(changed.fields, name, &Keywords::value_type::first) > 0) continue;
    actor.fields.emplace_back(
        name, value.close.empty() ? Code("None") : Python{value.open, {}, value.close});
  }
}

// Returns the name of its agent. That of the default actor holds the actor's overrides itself, so
// that they also apply to a message that addresses no actor.
std::string ReadBosActor(const Value& entry, bool is_default, const std::vector<BosSpec>& specs,
                         const BosProject& project, Plan& plan) {
  std::string kind = DefinedAgent(entry["agent"], entry["agent"].Text(entry.name()), project);
  Actor& actor = plan.AddActor(entry.name(), kind, entry);
  AddText(actor.fields, "display_name", entry["display_name"].Text());
  if (const Value restart = entry["restart_on_error"]) {
    actor.fields.emplace_back("restart_on_error", Code(restart.Flag(true) ? "True" : "False"));
  }
  if (const Value most = entry["max_restarts"]) {
    actor.fields.emplace_back("max_restarts", Num(most.Count(0, 0)));
  }
  if (entry["agent_cfg"].Members().empty()) return kind;
  const Value settings = std::ranges::find(specs, kind, &BosSpec::name)->settings;
  Agent changed =
      ReadBosAgent({kind, entry.place(), Merge(settings, entry["agent_cfg"])}, project, plan);
  const Agent& base = *std::ranges::find(plan.agents, kind, &Agent::name);
  if (changed.sub_agents == base.sub_agents && !is_default) {
    AddOverrides(base, changed, actor);
    return kind;
  }
  changed.name = actor.agent =
      Unique(kind + "-for-" + actor.name, '-', [&](const std::string& name) {
        return std::ranges::count(plan.agents, name, &Agent::name) > 0;
      });
  plan.Note(entry["agent_cfg"],
            std::string(is_default ? "These settings also apply to the default agent"
                                   : "An actor cannot override sub-agents") +
                ", so the actor has an agent of its own, " + Literal(changed.name) + ".");
  plan.Add(std::move(changed));
  return actor.agent;
}

std::map<std::string, fs::path> ProjectSkills(const Value& config, const fs::path& home) {
  const Value loader = config["harness"]["skills_loader"];
  const Value listed =
      Merge(loader.Is(Kind::kTable) ? loader["skill_dirs"] : Value(),
            config["exts"]["pep_skills_loader"]["FileSystemSkillsLoader"]["skill_dirs"]);
  std::map<std::string, fs::path> skills;
  if (!listed) FindSkills(home / "skills", skills);
  for (const Value& directory : listed.Items()) {
    if (directory.Text() == "__builtin__") {
      directory.LeaveOut("BOS's own skills are not part of the project. Copy them to skills/.");
    } else {
      FindSkills((home / directory.Text()).lexically_normal(), skills);
    }
  }
  return skills;
}

void CheckMainActor(const Value& main_actor, const Value& actors) {
  if (const std::string name = main_actor.Text(); actors[name] && !name.empty()) {
    main_actor.LeaveOut("No actor is the default. Address it as @" + Slug(name, "actor") + ".");
  } else if (actors && !name.empty()) {
    main_actor.Fail("there is no actor " + Literal(name) + ".");
  } else {
    main_actor.LeaveOut("There are no actors.");
  }
}

// Adds the actors, and chooses the default agent. `named` is the setting that names one.
void ReadBosRuntime(const Value& runtime, const Value& named, const std::vector<BosSpec>& specs,
                    const BosProject& project, Plan& plan) {
  const Value main_actor = Merge(runtime["default_actor"], runtime["main_actor"]);
  CheckMainActor(main_actor, runtime["actors"]);
  if (!named.Text().empty()) plan.entry = DefinedAgent(named, named.Text(), project);
  for (const Value& actor : runtime["actors"].Members()) {
    const bool is_default = plan.entry.empty() && actor.name() == main_actor.Text("main");
    const std::string agent = ReadBosActor(actor, is_default, specs, project, plan);
    if (is_default) plan.entry = agent;
  }
  if (!plan.entry.empty()) return;
  plan.entry = Has(project.agents, "main") ? "main" : project.agents[0];
  if (plan.entry != "main" && project.agents.size() > 1) {
    plan.Note(
        "The source names no default agent, so it is the first. The last in main.py answers.");
  }
}

void LeaveOutExtensionSettings(const Value& settings) {
  settings.IfUnread(
      "It configures an extension of BOS. The node's config has providers and packages.");
  if (!settings.Is(Kind::kTable)) return;
  for (const Value& member : settings.Members()) LeaveOutExtensionSettings(member);
}

void LeaveOutOfProject(const Value& config, const Value& runtime, const fs::path& home,
                       Plan& plan) {
  const Value platform = config["platform"];
  platform["envfile"].LeaveOut(
      "Credentials are not copied. Providers' keys go in the node's "
      "environment, and an agent's own in --secret.");
  for (const Value& variable : platform["envs"].Members()) {
    variable.IfUnread(
        "Any variable may be a credential. Give it with --env or --secret, or in "
        "[env] of sandbox.toml.");
  }
  const std::string code = "Extensions are code for BOS. Rewrite them in tools/ and hooks/.";
  for (const Value& extension : platform["extensions"].Items()) {
    if (!Has({"bos.exts", "bos.extensions.all"}, extension.Text())) extension.LeaveOut(code);
  }
  if (!platform["extensions"] && !Entries(home / "extensions").empty()) {
    plan.left_out.insert({{.file = home / "extensions"}, code});
  }
  if (!Entries(home / "messages").empty()) {
    plan.left_out.insert({{.file = home / "messages"}, "Chats are not imported."});
  }
  for (const Value& service : config["harness"].Members()) {
    if (service.name() == "skills_loader" && service.Is(Kind::kTable)) continue;
    service.LeaveOut("The node has its own stores and services. Hooks stand in for interceptors.");
  }
  LeaveOutExtensionSettings(config["exts"]);
  runtime["gateway"].LeaveOut("The node has its own: [gateway] in its config.");
  const Value prefix = runtime["actor_resolver"]["mention_prefix"];
  if (prefix.Text("@") != "@") prefix.LeaveOut("An actor is always addressed with @.");
  for (const Value& channel : runtime["channels"].Items()) {
    channel.LeaveOut(
        "There are no chat channels here. Have the channel's bot call a webhook(), or "
        "pipe its messages to `splox-node actor feed`.");
  }
}

}  // namespace

Plan ReadBos(const fs::path& file) {
  const Value config = ParseToml(ReadText(file), file);
  const fs::path home = file.parent_path();
  Plan plan{.format = "BOS", .documents = {config}};
  const Value runtime = Merge(config["main"], config["runtime"]);  // It was once called [main].
  const Value named = Merge(runtime["agent"], config["default_agent"]);
  Words wanted = {named.Text()};
  for (const Value& actor : runtime["actors"].Members()) {
    wanted.push_back(actor["agent"].Text(actor.name()));
  }
  const std::vector<BosSpec> specs = ReadBosSpecs(config, home, wanted, plan);
  if (specs.empty()) {
    config.Fail("as a BOS config it defines no agent, in [agents.NAME] or in its agent_dirs.");
  }
  BosProject project{{}, FallbackModel(config, home), ProjectSkills(config, home)};
  project.is_older =
      config["platform"]["agents"] || config["platform"]["agent_defaults"] || config["main"];
  for (const BosSpec& spec : specs) project.agents.push_back(spec.name);
  for (const BosSpec& spec : specs) plan.Add(ReadBosAgent(spec, project, plan));
  ReadBosRuntime(runtime, named, specs, project, plan);
  for (const auto& [name, folder] : project.skills) {
    if (plan.skill_names.contains(fs::canonical(folder) / "SKILL.md")) continue;
    plan.left_out.insert({{.file = folder}, "No agent may load this skill."});
  }
  LeaveOutOfProject(config, runtime, home, plan);
  return plan;
}

}  // namespace splox::importer

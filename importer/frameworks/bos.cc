// Reads a BOS project as a whole: its defaults, its actors and what is left out.
#include <algorithm>
#include <cstdlib>

#include "base/split.h"
#include "base/wording.h"
#include "cli/terminal.h"
#include "importer/frameworks/bos_agents.h"
#include "importer/frameworks/frameworks.h"
#include "importer/providers.h"
#include "importer/skills.h"
#include "importer/syntax/parsers.h"

namespace splox::importer {
namespace {

// Only this one variable is taken: the others are credentials.
BosModel ModelInEnvFile(const fs::path& file) {
  BosModel model;
  int number = 0;
  const std::string text = ReadText(file);
  for (const std::string_view line : cli::Lines(text)) {
    ++number;
    Words words = SplitWords(line.substr(0, line.find(" #")), " \t=\"'");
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

// Returns the name of the actor's agent. The default actor's overrides go into the agent itself, so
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
  const Value config = ValueFromToml(ReadText(file), file);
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

#include <fnmatch.h>

#include <algorithm>

#include "base/ascii.h"
#include "importer/frameworks/frameworks.h"
#include "importer/frameworks/openprogram_tools.h"
#include "importer/providers.h"
#include "importer/skills.h"
#include "importer/syntax/parsers.h"

namespace splox::importer {
namespace {

constexpr int kOpenProgramRounds = 50;  // Fixed in its loop.
constexpr const char* kWorkspacePrompts[] = {"AGENTS.md", "SOUL.md", "USER.md"};

// A skill without a category passes, as in OpenProgram.
bool IsInCategories(const Value& categories, const fs::path& skill) {
  if (categories.Items().empty()) return true;
  const fs::path file = skill / "SKILL.md";
  const std::string front_matter = SplitFrontMatter(ReadText(file)).front_matter.value_or("");
  if (front_matter.find("\ncategory:") == std::string::npos) return true;
  try {
    Value category = ValueFromYaml(front_matter, file)["category"];
    if (category.Is(Kind::kList)) category = category.IsEmpty() ? Value() : category.Items()[0];
    return category.IsEmpty() || MatchesAny(categories, category.Spelling());
  } catch (const BadInput&) {
    return false;
  }
}

// By their names in OpenProgram.
std::map<std::string, fs::path> PermittedSkills(const Value& setting, const Value& config,
                                                std::map<std::string, fs::path> skills) {
  const Value allowed = setting["allowed"], disabled = setting["disabled"];
  for (const Value& pattern : allowed.Items()) {
    const std::string text = pattern.Text();
    if (std::ranges::none_of(skills, [&](const auto& skill) {
          return fnmatch(text.c_str(), skill.first.c_str(), 0) == 0;
        })) {
      pattern.LeaveOut("No skill in the source's skills/ matches " + Literal(text) + ".");
    }
  }
  for (const Value& patterns : {disabled, setting["categories"]}) {
    for (const Value& pattern : patterns.Items()) pattern.Text();
  }
  std::erase_if(skills, [&](const auto& skill) {
    const auto& [name, folder] = skill;
    for (const Value& patterns : {disabled, config["skills"]["disabled"]}) {
      if (MatchesAny(patterns, name) || MatchesAny(patterns, folder.filename())) return true;
    }
    return (!allowed.Items().empty() && !MatchesAny(allowed, name)) ||
           !IsInCategories(setting["categories"], folder);
  });
  return skills;
}

void ReadOpenProgramToolsAndSkills(const Value& spec, const fs::path& folder, const fs::path& state,
                                   Agent& agent, Plan& plan) {
  // These limits hold even if only this agent is imported. The file also has credentials, so it is
  // not among the documents whose other keys are reported.
  const fs::path above = fs::canonical(folder / ".").parent_path();
  const fs::path file = (state.empty() ? above.parent_path() : state) / "config.json";
  const bool has_config = (!state.empty() || above.filename() == "agents") && fs::exists(file);
  const Value config = has_config ? ValueFromJson(ReadText(file), file) : Value();
  auto [tools, loads_skills] = ReadOpenProgramTools(spec["tools"], config);

  std::map<std::string, fs::path> local;
  if (!state.empty()) FindNestedSkills(state / "skills", local);
  if (!state.empty()) FindNestedSkills(state / "cache/skills", local);
  FindNestedSkills(folder / "skills", local);
  const auto permitted = PermittedSkills(spec["skills"], config, local);
  Words skills;
  if (loads_skills || tools.Offers("compute_read_file")) {
    for (const auto& [name, path] : permitted) AddOnce(skills, CopySkill(path, plan, name));
  } else if (!permitted.empty()) {
    plan.Note(spec["tools"], "The agent has no skills, since it has no tool to read them with.");
  }
  if (!skills.empty()) tools.EnableReading(spec.place(), plan);
  tools.Declare(agent.fields, plan);
  if (!skills.empty()) agent.fields.emplace_back("skills", StrList(skills));
}

// The agent could write to its workspace, so a link there may lead to any file of the host.
void ReadWorkspace(const fs::path& workspace, Agent& agent, Plan& plan) {
  Words taken;
  for (const char* name : kWorkspacePrompts) {
    std::error_code error;
    if (!fs::is_regular_file(fs::symlink_status(workspace / name, error))) continue;
    taken.push_back(name);
    const std::string text = Trimmed(ReadText(workspace / name));
    if (!text.empty()) agent.prompt += (agent.prompt.empty() ? "" : "\n\n") + text;
  }
  for (const fs::path& other : Entries(workspace)) {
    if (Has(taken, other.filename().string())) continue;
    plan.left_out.insert({{.file = other},
                          "Only AGENTS.md, SOUL.md and USER.md join the prompt, and not if they "
                          "are links. Give a sandbox other files with --mount."});
  }
}

std::string ReadEffort(const Value& effort) {
  const std::string level =
      effort.Choice({"none", "off", "minimal", "low", "medium", "high", "xhigh", "max"});
  return level.empty() ? "medium" : level == "none" ? "off" : level == "xhigh" ? "max" : level;
}

void LeaveOutOfOpenProgramAgent(const Value& spec) {
  for (const Value& list : spec["mcp"].Members()) {
    list.LeaveOut(
        "Add each server to the node's config as [mcp.UUID], and that UUID to the "
        "agent's tools. Then run `splox-node reload`.");
  }
  for (const Value& part : spec["identity"].Members()) {
    part.LeaveOut("To address the agent as @NAME, declare an actor() for it.");
  }
  for (const char* key : {"session_scope", "session_idle_minutes", "session_daily_reset"}) {
    spec[key].LeaveOut("A chat is chosen with --chat, and is never reset.");
  }
  for (const char* key : {"created_at", "updated_at"}) {
    spec[key].LeaveOut("A declaration has no dates.");
  }
}

Agent ReadOpenProgramAgent(const Value& spec, const fs::path& state, Plan& plan) {
  const fs::path folder = fs::path(spec.place().file).parent_path();
  if (!spec["id"] && !spec["name"] && !spec["model"] && !spec["system_prompt"]) {
    spec.Fail("this is no agent of OpenProgram: it has no id, name, model or system_prompt.");
  }
  Agent agent{.name = spec["id"].Text(fs::canonical(folder / ".").filename()),
              .place = spec.place(),
              .prompt = spec["system_prompt"].Text()};
  AddText(agent.fields, "description", spec["name"].Text());
  const Value provider = spec["model"]["provider"], model = spec["model"]["id"];
  AddText(agent.fields, "provider", ProviderSlug(provider.Text(), provider.place(), plan));
  AddText(agent.fields, "model", model.Text());
  if (provider.Text().empty() || model.Text().empty()) NoteMissingModel(model.place(), plan);

  ReadWorkspace(folder / "workspace", agent, plan);
  ReadOpenProgramToolsAndSkills(spec, folder, state, agent, plan);
  AddText(agent.fields, "reasoning", ReadEffort(spec["thinking_effort"]));
  agent.fields.emplace_back("max_iterations", Num(kOpenProgramRounds));
  LeaveOutOfOpenProgramAgent(spec);
  if (folder.parent_path().filename() != "agents") return agent;
  for (const fs::path& other : Entries(folder)) {
    if (Has({"agent.json", "skills", "workspace"}, other.filename().string())) continue;
    plan.left_out.insert(
        {{.file = other}, "Only agent.json, skills/ and workspace/ are imported."});
  }
  return agent;
}

// agents.json has the order of the agents, and the default one.
void ReadAgentIndex(const Value& index, Plan& plan) {
  const auto find = [&](const Value& id) {
    return std::ranges::find(plan.agents, id.Text(), &Agent::name);
  };
  auto next = plan.agents.begin();
  for (const Value& id : index["order"].Items()) {
    const auto agent = find(id);
    if (agent == plan.agents.end()) {
      id.LeaveOut("There is no agent " + Literal(id.Text()) + ".");
    } else if (agent >= next) {
      std::rotate(next++, agent, agent + 1);
    }
  }
  for (const char* key : {"default", "default_id"}) {
    const Value id = index[key];
    if (id.Text().empty()) continue;
    if (find(id) == plan.agents.end()) id.Fail("there is no agent " + Literal(id.Text()) + ".");
    plan.entry = id.Text();
  }
}

}  // namespace

Plan ReadOpenProgram(const std::vector<fs::path>& agent_files, const fs::path& state) {
  if (agent_files.empty()) throw BadInput({.file = state}, "it has no agents/ID/agent.json.");
  Plan plan{.format = "OpenProgram"};
  std::vector<std::pair<std::string, Value>> claims;
  for (const fs::path& file : agent_files) {
    const Value spec = plan.documents.emplace_back(ValueFromJson(ReadText(file), file));
    plan.Add(ReadOpenProgramAgent(spec, state, plan));
    if (spec["default"].Flag(false)) claims.emplace_back(plan.agents.back().name, spec["default"]);
  }
  if (const fs::path file = state / "agents.json"; !state.empty() && fs::exists(file)) {
    ReadAgentIndex(plan.documents.emplace_back(ValueFromJson(ReadText(file), file)), plan);
  }
  if (plan.entry.empty()) plan.entry = claims.empty() ? plan.agents[0].name : claims[0].first;
  for (const auto& [name, claim] : claims) {
    if (name != plan.entry) claim.LeaveOut("The default agent is " + Literal(plan.entry) + ".");
  }
  return plan;
}

}  // namespace splox::importer

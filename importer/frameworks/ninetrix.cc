#include <algorithm>
#include <cstring>

#include "base/ascii.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "cli/terminal.h"
#include "importer/frameworks/frameworks.h"
#include "importer/frameworks/ninetrix_triggers.h"
#include "importer/providers.h"
#include "importer/skills.h"
#include "importer/syntax/parsers.h"
#include "importer/tool_set.h"

namespace splox::importer {
namespace {

constexpr ToolName kNinetrixTools[] = {
    {"bash shell", "compute_exec"},
    {"filesystem", "compute_read_file compute_write_file compute_glob"},
    {"read_file", "compute_read_file"},
    {"write_file", "compute_write_file"},
    {"list_dir", "compute_glob"},
    {"code_interpreter", "compute_python"},
    {"memory",
     "memory_forget memory_list_chats memory_list_notes memory_read_chat memory_save "
     "memory_search"},
    {"memory_save", "memory_save"},
    {"memory_search", "memory_search"},
    {"memory_recall memory_summary", "memory_list_notes"},
    {"web_search", "search"},
    {"web_browse", "fetch"},
    {"scheduler", "", "An agent cannot schedule itself. Give its actor a schedule()."},
    {"notify", "", "system:email sends mail, and an own tool can call any other service."},
    {"ask_user", "", "An agent asks by answering, and the chat's next message replies."},
    {"sub_agent sub_agents_parallel", "", "Declare the helpers, and list them in `agents`."},
};

constexpr char kMcpAdvice[] =
    "Add the server to the node's config as [mcp.UUID], and that UUID to the agent's tools.";

std::string PromptOf(const Value& metadata) {
  Words sections, constraints;
  const auto add = [&](const std::string& before, const std::string& text, const char* after) {
    if (!text.empty()) sections.push_back(before + text + after);
  };
  add("You are a ", Trimmed(metadata["role"].Text()), ".");
  add("Goal: ", Trimmed(metadata["goal"].Text()), "");
  add("Instructions:\n", Trimmed(metadata["instructions"].Text()), "");
  for (const Value& item : metadata["constraints"].Items()) {
    constraints.push_back("- " + Trimmed(item.Text()));
  }
  add("Constraints:\n", Join(constraints, "\n"), "");
  return Join(sections, "\n\n");
}

// What follows the scheme is shown only if it is a plain name: a URL may carry a credential.
void ReadNinetrixTool(const Value& tool, ToolSet& tools) {
  const bool is_table = tool.Is(Kind::kTable);
  const std::string label = is_table ? tool["name"].Text() : "";
  const std::string source = is_table ? tool["source"].Text(label) : tool.Text();
  if (source.empty()) tool.Fail("a tool needs a source.");
  const size_t colon = source.find("://");
  const std::string scheme = colon == std::string::npos ? "" : source.substr(0, colon);
  const std::string rest = scheme.empty() ? source : source.substr(colon + 3);
  const std::string shown = Slug(rest, "") == rest ? source : scheme + "://...";
  const std::string lead = (label.empty() ? "" : Literal(label) + ", ") + shown + ": ";
  if (scheme == "builtin" || (scheme.empty() && !source.ends_with(".py"))) {
    rest == "all" ? tools.EnableAll() : tools.Enable(rest, tool);
    if (!is_table) return;
    for (const char* key : {"actions", "base_url", "auth", "dependencies"}) {
      tool[key].LeaveOut("A built-in tool takes no settings here.");
    }
  } else if (scheme.empty()) {
    tool.LeaveOut(source +
                  " is written for Ninetrix's SDK. Copy it to the harness's tools/ without "
                  "the decorators, and add its name to the agent's tools.");
  } else if (scheme == "mcp" || scheme == "composio") {
    tool.LeaveOut(lead + "this names an entry of a registry, not a server. " + kMcpAdvice);
  } else {
    tool.LeaveOut(lead +
                  "there is no such kind of tool here. Write it as a function in the "
                  "harness's tools/, or use an MCP server.");
  }
}

ToolSet ReadNinetrixTools(const Value& spec, Plan& plan) {
  ToolSet tools(kNinetrixTools);
  const Value list = spec["tools"];
  if (spec["builtin"].Flag(false) || (list.Is(Kind::kText) && list.Choice({"all"}) == "all")) {
    tools.EnableAll();
  }
  if (!list.Is(Kind::kText)) {
    for (const Value& tool : list.Items()) ReadNinetrixTool(tool, tools);
  }
  if (tools.all()) {
    plan.Note(list, "Of all built-ins, scheduler, notify, ask_user and sub_agent have no match.");
  }
  return tools;
}

Words ReadNinetrixSkills(const Value& skills, const fs::path& project, Plan& plan) {
  Words names;
  for (const Value& skill : skills.Items()) {
    const std::string source = skill.Is(Kind::kTable) ? skill["source"].Text() : skill.Text();
    const fs::path path = (project / source).lexically_normal();
    std::error_code error;
    if (source.find("://") != std::string::npos) {
      skill.LeaveOut(
          "Nothing is downloaded. Save it as skills/NAME/SKILL.md, and add NAME to the "
          "agent's skills.");
    } else if (fs::is_regular_file(path.extension() == ".md" ? path : path / "SKILL.md", error)) {
      AddOnce(names, CopySkill(path, plan));
    } else {
      skill.LeaveOut("There is no Markdown file or SKILL.md at " + path.string() + ".");
    }
  }
  return names;
}

void ReadGovernance(const Value& governance, const ToolSet& tools, Agent& agent, Plan& plan) {
  for (const char* key : {"max_budget_per_run", "budget_warning_usd"}) {
    governance[key].LeaveOut("A budget is set for each run, with --budget.");
  }
  governance["rate_limit"].LeaveOut("Requests are not paced, but retried if a provider refuses.");
  const Value approval = governance["human_approval"];
  approval["notify_url"].LeaveOut("Nobody is notified. `splox-node runs list` shows who waits.");
  if (!approval["enabled"].Flag(true)) {
    return approval["actions"].LeaveOut("Approval is not enabled.");
  }
  for (const Value& action : approval["actions"].Items()) {
    Words ours = tools.Covering(action.Text());
    // Ninetrix has no tool for edits, so there every change of a file is a write.
    if (tools.all() && Has(ours, "compute_write_file")) ours.push_back("compute_edit");
    if (Has({"transfer_to_agent", "transfer_to_agents_parallel"}, action.Text())) {
      agent.asks_to_delegate = true;
    } else if (ours.empty()) {
      ours = {action.Text()};
      plan.Note(action, "No tool has the name " + Literal(action.Text()) +
                            " here. When you add it, put its new name in hooks/tools.py.");
    }
    for (const std::string& tool : ours) AddOnce(agent.needs_approval, tool);
  }
}

void ReadThinking(const Value& thinking, Agent& agent, Plan& plan) {
  const bool is_table = thinking.Is(Kind::kTable);
  const Value settings = is_table ? thinking : Value();
  if (!(is_table ? thinking["enabled"] : thinking).Flag(false)) {
    for (const char* key :
         {"prompt", "provider", "model", "max_tokens", "temperature", "min_input_length"}) {
      settings[key].LeaveOut("Thinking is off without `enabled: true`.");
    }
    return;
  }
  Keywords ours;
  AddText(ours, "prompt", settings["prompt"].Text());
  const Value provider = settings["provider"];
  AddText(ours, "provider", ProviderSlug(provider.Text(), provider.place(), plan));
  AddText(ours, "model", settings["model"].Text());
  ours.emplace_back("max_output_tokens", Num(settings["max_tokens"].Count(2048)));
  if (const Value given = settings["temperature"]) {
    ours.emplace_back("temperature", Num(given.Number(0, 2)));
  }
  ours.emplace_back("min_input_length", Num(settings["min_input_length"].Count(50, 0)));
  agent.fields.emplace_back("thinking", Dict(ours));
}

void ReadExecution(const Value& execution, const Value& max_turns, Agent& agent, Plan& plan) {
  // Ninetrix's loop is bound by max_turns, but its manual says that it is bound by max_steps.
  const Value max_steps = execution["max_steps"];
  const int turns = max_turns.Count(max_steps.Count(20)), steps = max_steps.Count(turns);
  if (steps < turns) max_turns.LeaveOut("There is one cap, and execution.max_steps is lower.");
  if (turns < steps) plan.Note(max_turns, "There is one cap, and this is below max_steps.");
  agent.fields.emplace_back("max_iterations", Num(std::min(turns, steps)));
  ReadThinking(execution["thinking"], agent, plan);
  if (execution["mode"].Choice({"direct", "planned"}) == "planned") {
    execution["mode"].LeaveOut("There is one loop. thinking= has an agent plan before it acts.");
  }
  constexpr char kNoVerifier[] = "Steps are not verified. `after` in hooks/tools.py can do that.";
  if (execution["verify_steps"].Flag(false)) execution["verify_steps"].LeaveOut(kNoVerifier);
  execution["verifier"].LeaveOut(kNoVerifier);
  const Value on_failure = execution["on_step_failure"];
  if (!Has({"", "continue"}, on_failure.Choice({"continue", "abort", "retry_once"}))) {
    on_failure.LeaveOut("The model is told of a failed call. hooks/stop.py can end the run.");
  }
  if (!execution["durability"].Flag(true)) execution["durability"].LeaveOut("Every run is stored.");
}

// Ninetrix's default temperature is not written out, because current models refuse it.
void ReadRuntimeLimits(const Value& runtime, Agent& agent) {
  if (const Value given = runtime["temperature"]) {
    agent.fields.emplace_back("temperature", Num(given.Number(0, 2)));
  }
  agent.fields.emplace_back("max_output_tokens", Num(runtime["max_tokens"].Count(8192)));
  const Value timeout = runtime["tool_timeout"];
  agent.fields.emplace_back("tool_timeout", Num(timeout ? timeout.Number(0.001, 86400) : 30));
  agent.fields.emplace_back(
      "context_memory",
      Dict({{"strategy", Str("window")},
            {"context_tokens", Num(runtime["history_window_tokens"].Count(90000))}}));
}

// False if an earlier agent gave that key another value.
bool SetSandbox(const char* key, const std::string& toml, const Value& where, Plan& plan) {
  const std::string& kept = plan.sandbox.emplace(key, toml).first->second;
  if (kept != toml) {
    where.LeaveOut("The agents share one sandbox.toml, which has " + std::string(key) + " = " +
                   kept + " from an earlier agent.");
  }
  return kept == toml;
}

void ReadResources(const Value& resources, Plan& plan) {
  if (const Value cpu = resources["cpu"]) {
    const std::string cpus = Decimal(cpu.Number(0.01, 4096));
    SetSandbox("cpus", cpus.find('.') == std::string::npos ? cpus + ".0" : cpus, cpu, plan);
  }
  for (const auto& [theirs, ours] : {std::pair{"memory", "memory"}, {"storage", "disk"}}) {
    const Value size = resources[theirs];
    if (size.Spelling().empty()) continue;
    if (ParseSize(size.Spelling()).value_or(0) == 0) {
      size.Fail("it must be a size, such as 512Mi or 2Gi.");
    }
    SetSandbox(ours, Literal(size.Spelling()), size, plan);
  }
  if (const Value image = resources["base_image"]; !image.Text().empty()) {
    const std::string name = image.Text();
    const auto fits = [](unsigned char c) { return isalnum(c) || (c != 0 && strchr("._-:/@", c)); };
    if (name.size() > 255 || name[0] == '-' || !std::ranges::all_of(name, fits)) {
      image.Fail("it must be the name of an image, such as python:3.12-slim.");
    }
    if (SetSandbox("image", Literal(name), image, plan)) {
      AddOnce(plan.commands, "splox-node image pull " + cli::ShellWord(name));
    }
  }
  if (resources["warm_pool"].Flag(false)) {
    plan.sandbox["keep"] = Literal(Slug(plan.entry, "agent"));
  }
}

void LeaveOutVolumes(const std::vector<Value>& volumes) {
  for (const Value& volume : volumes) {
    std::string mount = "DIR:/workspace";
    if (volume.Is(Kind::kTable) && volume["provider"].Text("local") == "local") {
      mount = volume["host_path"].Text("DIR") + ":" + volume["container_path"].Text("/workspace") +
              (volume["read_only"].Flag(false) ? "" : ":rw");
    }
    volume.LeaveOut(
        "A harness cannot grant itself files. Give its sandbox a local directory: "
        "--mount " +
        cli::ShellWord(mount));
  }
}

void LeaveOutOfAgent(const Value& spec) {
  spec["packages"].LeaveOut("Install them in an image, and name that in sandbox.toml.");
  spec["output_type"].LeaveOut("Answers are not held to a schema. Describe it in the prompt.");
  spec["transfer_timeout"].LeaveOut("A sub-agent is bound by its rounds, not by time.");
  spec["persistence"].LeaveOut("The node stores every run itself.");
  const Value routing = spec["routing"];
  constexpr char kNoRouter[] = "There is no router: the agent's own model chooses a sub-agent.";
  if (routing["mode"].Choice({"agent", "auto"}) == "auto") routing["mode"].LeaveOut(kNoRouter);
  for (const char* key : {"model", "provider"}) routing[key].LeaveOut(kNoRouter);
  LeaveOutVolumes(spec["volumes"].Items());
}

// An agent's own block replaces the root's block entirely.
Value OwnOrRoot(const Value& spec, const Value& root, const std::string& key) {
  root[key].IfUnread("Every agent has a block of its own, which replaces this one.");
  return spec[key] ? spec[key] : root[key];
}

Agent ReadNinetrixAgent(const Value& spec, const Value& root, const Words& names, Plan& plan) {
  const Value metadata = spec["metadata"], runtime = spec["runtime"];
  Agent agent{.name = spec.name(), .place = spec.place(), .prompt = PromptOf(metadata)};
  if (metadata["name"].Text(agent.name) != agent.name) {
    metadata["name"].LeaveOut("An agent is named by its key.");
  }
  AddText(agent.fields, "description", Trimmed(metadata["description"].Text()));
  const Value provider = runtime["provider"];
  AddText(agent.fields, "provider",
          ProviderSlug(provider.Text("anthropic"), provider.place(), plan));
  AddText(agent.fields, "model", runtime["model"].Text("claude-sonnet-4-6"));

  ToolSet tools = ReadNinetrixTools(spec, plan);
  const fs::path project = fs::path(root.place().file).parent_path();
  const Words skills = ReadNinetrixSkills(spec["skills"], project, plan);
  if (!skills.empty()) tools.EnableReading(spec.place(), plan);
  tools.Declare(agent.fields, plan);
  if (!skills.empty()) agent.fields.emplace_back("skills", StrList(skills));

  ReadRuntimeLimits(runtime, agent);
  ReadExecution(OwnOrRoot(spec, root, "execution"), runtime["max_turns"], agent, plan);
  ReadGovernance(OwnOrRoot(spec, root, "governance"), tools, agent, plan);
  ReadResources(runtime["resources"], plan);
  for (const Value& other : spec["collaborators"].Items()) {
    AddOnce(agent.sub_agents, KnownAgent(other, names));
  }
  if (spec["serve"].Flag(false)) {
    plan.Note(spec["serve"], "It is now the actor @" + ActorOf(agent.name, spec, plan).name + ".");
  }
  ReadTriggers(spec["triggers"], agent.name, names, plan);
  LeaveOutOfAgent(spec);
  return agent;
}

Value InEnvironment(const Value& document, const std::string& environment) {
  Words known;
  Value root = document;
  for (const Value& overlay : document["environments"].Members()) {
    known.push_back(overlay.name());
    if (!environment.empty() && overlay.name() == environment) {
      overlay.Members();
      root = Merge(document, overlay);
    } else {
      overlay.LeaveOut("To apply it, import with --environment " + cli::ShellWord(overlay.name()));
    }
  }
  if (!environment.empty() && !Has(known, environment)) {
    document["environments"].Fail("there is no environment " + Literal(environment) + "." +
                                  (known.empty() ? "" : " It has " + Join(known, ", ") + "."));
  }
  return root;
}

}  // namespace

Plan ReadNinetrix(const fs::path& agentfile, const std::string& environment) {
  Plan plan{.format = "Ninetrix", .documents = {ValueFromYaml(ReadText(agentfile), agentfile)}};
  const Value root = InEnvironment(plan.documents[0], environment);
  for (const char* key : {"schema_version", "version"}) {
    if (!Has({"", "1", "1.0", "1.1"}, root[key].Spelling())) {
      plan.Note(root[key], "The importer knows versions 1.0 and 1.1, and read this as 1.1.");
    }
  }
  const std::vector<Value> specs = root["agents"].Members();
  if (specs.empty()) root["agents"].Fail("a Ninetrix agentfile needs at least one agent here.");
  if (specs.size() > kMostAgents) specs[kMostAgents].Fail("there are more than 500 agents.");
  Words names;
  for (const Value& spec : specs) names.push_back(spec.name());
  plan.entry = names[0];
  for (const Value& spec : specs) plan.Add(ReadNinetrixAgent(spec, root, names, plan));
  ReadTriggers(root["triggers"], plan.entry, names, plan);
  LeaveOutVolumes(root["volumes"].Members());
  root["mcp_gateway"].LeaveOut(kMcpAdvice);
  return plan;
}

}  // namespace splox::importer

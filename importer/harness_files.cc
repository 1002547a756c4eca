#include "importer/harness_files.h"

#include <algorithm>
#include <utility>

#include "base/split.h"
#include "base/tool_names.h"
#include "base/wording.h"

namespace splox::importer {
namespace {

constexpr char kProgramFolder[] = "programs/splox/";

constexpr char kPromptReader[] = R"(
PROMPTS = Path(__file__).parent / "prompts"


def prompt(file):
    return (PROMPTS / file).read_text(encoding="utf-8").removesuffix("\n")
)";

constexpr char kPackageTest[] = R"(

def if_set_up(source):
    """Naming a package that the node has not set up would fail every run."""
    package = source.removeprefix("system:").partition("#")[0]
    return [source] if (Path.home() / "tools" / package).is_dir() else []
)";

constexpr char kApprovalHook[] = R"(

def before(t, call):
    if call["name"] in NEEDS_APPROVAL.get(t.agent, ()):
        return t.Ask(f"{t.agent} needs approval for {call['name']}.")
    return t.USE_DEFAULT
)";

constexpr char kNoVariables[] =
    "actor agent if_set_up prompt schedule webhook and as assert async await break class continue "
    "def del "
    "elif else except finally for from global if import in is lambda nonlocal not or pass raise "
    "return try while with yield";

void RenameAgent(Agent& agent, const std::string& name, Plan& plan) {
  const std::string old = std::exchange(agent.name, name);
  for (Agent& other : plan.agents) std::ranges::replace(other.sub_agents, old, name);
  for (Actor& actor : plan.actors) {
    if (actor.agent == old) actor.agent = name;
  }
  if (plan.entry == old) plan.entry = name;
  plan.notes.insert(
      {agent.place, "It is named " + Literal(name) +
                        " here: a sub-agent's name must give a tool name of its own."});
}

void MakeSubAgentsCallable(Plan& plan) {
  std::set<std::string> called, taken = {"", "search", "fetch"};
  for (const Agent& agent : plan.agents)
    called.insert(agent.sub_agents.begin(), agent.sub_agents.end());
  for (Agent& agent : plan.agents) {
    if (!called.contains(agent.name)) continue;
    const std::string tool = SubAgentToolName(agent.name);
    if (taken.contains(tool) || tool.starts_with("compute_") || tool.starts_with("memory_")) {
      const std::string stem = tool.size() > 50 ? tool.substr(0, 50) : agent.name;
      RenameAgent(agent,
                  Unique(stem + "-agent", '-',
                         [&](const std::string& name) {
                           return taken.contains(SubAgentToolName(name)) ||
                                  std::ranges::count(plan.agents, name, &Agent::name) > 0;
                         }),
                  plan);
    }
    taken.insert(SubAgentToolName(agent.name));
  }
}

// Writes main.py and its prompts.
class ProgramWriter {
 public:
  ProgramWriter(const Plan& plan, Files& files) : plan_(plan), files_(files) {}

  void Write() {
    const Agent& entry = Named(plan_.entry);
    started_.insert(entry.name);
    for (const Agent& agent : plan_.agents) DeclareAfterSubAgents(agent);
    Declare(entry);
    if (!late_links_.empty()) body_ += "\n# These sub-agents are declared after their callers.\n";
    for (const auto& [caller, callee] : late_links_) {
      body_ += variables_.at(caller) + ".agents.append(" + variables_.at(callee) + ")\n";
    }
    for (const Actor& actor : plan_.actors) Declare(actor);
    files_[std::string(kProgramFolder) + "main.py"] = {Head() + body_};
  }

 private:
  const Agent& Named(const std::string& name) const {
    return *std::ranges::find(plan_.agents, name, &Agent::name);
  }

  std::string Head() const {
    const std::string helpers = std::string(has_prompts_ ? kPromptReader : "") +
                                (plan_.has_optional_tools ? kPackageTest : "");
    return "\"\"\"Imported from " + plan_.format +
           ". The last agent declared answers, unless a run names another.\"\"\"\n\n" +
           (helpers.empty() ? "" : "from pathlib import Path\n\n") + "from splox import " +
           Join({imports_.begin(), imports_.end()}, ", ") + "\n" + helpers +
           (helpers.empty() ? "" : "\n");
  }

  Python Prompt(const std::string& stem, const std::string& text) {
    const std::string folder = std::string(kProgramFolder) + "prompts/";
    const auto taken = [&](const std::string& name) {
      return files_.contains(folder + name + ".md");
    };
    const std::string file = Unique(stem, '-', taken) + ".md";
    files_[folder + file] = {text + "\n"};
    has_prompts_ = true;
    return Call("prompt", {Str(file)});
  }

  void DeclareAfterSubAgents(const Agent& agent) {
    if (!started_.insert(agent.name).second) return;
    for (const std::string& name : agent.sub_agents) DeclareAfterSubAgents(Named(name));
    Declare(agent);
  }

  void Declare(const Agent& agent) {
    const std::string tool = SubAgentToolName(agent.name);
    const std::string variable =
        Unique(tool.empty() ? "agent" : tool, '_', [&](const std::string& name) {
          return used_variables_.contains(name) || Has(SplitWords(kNoVariables, " "), name);
        });
    Keywords fields = agent.fields;
    if (!agent.prompt.empty()) {
      fields.emplace(fields.begin(), "system_prompt", Prompt(variable, agent.prompt));
    }
    std::vector<Python> sub_agents;
    for (const std::string& name : agent.sub_agents) {
      if (variables_.contains(name)) {
        sub_agents.push_back(Code(variables_[name]));
      } else {
        late_links_.emplace_back(agent.name, name);
      }
    }
    if (!sub_agents.empty()) fields.emplace_back("agents", List(sub_agents));
    body_ += "\n" + Statement(variable + " = ", Call("agent", {Str(agent.name)}, fields));
    variables_[agent.name] = variable;
    used_variables_.insert(variable);
  }

  void Declare(const Actor& actor) {
    Keywords fields = actor.fields;
    fields.emplace(fields.begin(), "agent", Code(variables_.at(actor.agent)));
    if (actor.prompt)
      fields.emplace_back("system_prompt", Prompt("actor-" + actor.name, *actor.prompt));
    if (!actor.triggers.empty()) fields.emplace_back("triggers", List(actor.triggers));
    imports_.insert("actor");
    for (const Python& trigger : actor.triggers) imports_.insert(SplitWords(trigger.open, "(")[0]);
    body_ += "\n" + Statement("", Call("actor", {Str(actor.name)}, fields));
  }

  const Plan& plan_;
  Files& files_;
  std::string body_;
  std::set<std::string> imports_ = {"agent"};
  bool has_prompts_ = false;
  std::set<std::string> started_;
  std::map<std::string, std::string> variables_;  // By the names of the agents declared so far.
  std::set<std::string> used_variables_;
  std::vector<std::pair<std::string, std::string>> late_links_;
};

void WriteApprovals(const Plan& plan, Files& files) {
  Keywords guarded;
  for (const Agent& agent : plan.agents) {
    Words tools = agent.needs_approval;
    for (const std::string& name : agent.asks_to_delegate ? agent.sub_agents : Words()) {
      tools.push_back(SubAgentToolName(name));
    }
    if (!tools.empty()) guarded.emplace_back(agent.name, StrList(tools));
  }
  if (guarded.empty()) return;
  files["hooks/tools.py"] = {
      "\"\"\"Each agent's calls that wait for `splox-node runs approve`.\"\"\"\n\n" +
      Statement("NEEDS_APPROVAL = ", Dict(guarded)) + kApprovalHook};
}

}  // namespace

Files HarnessFiles(Plan& plan) {
  MakeSubAgentsCallable(plan);
  Files files = std::move(plan.skills);
  ProgramWriter(plan, files).Write();
  WriteApprovals(plan, files);
  for (const auto& [key, toml] : plan.sandbox) {
    files["sandbox.toml"].content.append(key).append(" = ").append(toml).append("\n");
  }
  return files;
}

}  // namespace splox::importer

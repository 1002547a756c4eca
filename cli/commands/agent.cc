// The commands `agent list`, `agent show` and `harness check`, which ask a harness what it
// declares.
#include "base/wording.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/sandboxes/choice.h"
#include "cli/sandboxes/harness_defaults.h"
#include "cli/standard_streams.h"
#include "rpc/sandbox_toml.h"

namespace splox::cli {
namespace {

SandboxChoice ChooseHarness(const Arguments& arguments) {
  if (!ChoosesHarness(arguments)) {
    throw UsageError("agents are declared by a harness. Give --harness DIR, or -s NAME.");
  }
  return SandboxChoice(arguments);
}

std::string Joined(const Json& names) {
  const std::string text = Join(names.get<std::vector<std::string>>());
  return text.empty() ? "-" : text;
}

int ListAgents(const Arguments& arguments) {
  SandboxChoice choice = ChooseHarness(arguments);
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = choice.Open(connection);
  auto run = sandbox.standingRunRequest().send().getRun();
  const auto response = connection.Wait(run.agentsRequest().send());
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows = {{"PROGRAM", "AGENT", "PROVIDER", "MODEL", "TOOLS"}};
  for (const auto agent : response.getAgents()) {
    const Json spec = Json::parse(AsView(agent.getSpec()));
    const Json& config = spec.at("config");
    listed.push_back({{"program", AsView(agent.getProgram())}});
    listed.back().update(spec);
    rows.push_back({agent.getProgram(), spec.at("name"),
                    config.value("text_llm_provider", config.value("text_llm_endpoint_id", "-")),
                    config.value("text_llm_model", "-"), Joined(spec.at("tools"))});
  }
  Print(arguments.json() ? JsonLine(listed) : Table(rows));
  for (const auto problem : response.getProblems()) Notify(AsView(problem));
  return response.getProblems().size() == 0 ? 0 : 1;
}

int ShowAgent(const Arguments& arguments) {
  SandboxChoice choice = ChooseHarness(arguments);
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = choice.Open(connection);
  auto run = sandbox.standingRunRequest().send().getRun();
  auto request = run.agentRequest();
  request.setProgram(arguments.Text("--program"));
  request.setName(arguments.Text("AGENT"));
  const auto response = connection.Wait(request.send());
  const std::string_view spec = AsView(response.getSpec());
  Print(Escape(arguments.json() ? std::string(spec) : Json::parse(spec).dump(2)) + '\n');
  return 0;
}

struct Problem {
  std::string file;
  uint32_t line;
  std::string message;
  bool warning = false;
};

// If sandbox.toml keeps the sandbox from being made, the rest is checked in one without it.
rpc::Sandbox::Client OpenToCheck(Connection& connection, const Arguments& arguments,
                                 SandboxChoice& plain, std::vector<Problem>& problems) {
  try {
    auto sandbox = SandboxChoice(arguments).Open(connection);
    connection.Wait(sandbox.whenResolved());
    return sandbox;
  } catch (...) {
    const std::string refusal = DescribeCurrentException();
    for (const auto& [line, message] : MistakesInDefaults(refusal))
      problems.push_back({sandbox_toml::kName, line, message});
    // The file is valid, but asks for something that this node lacks.
    if (problems.empty()) problems.push_back({sandbox_toml::kName, 0, refusal, true});
  }
  return plain.Open(connection);
}

std::vector<Problem> FindProblems(const Arguments& arguments) {
  std::vector<Problem> problems;
  SandboxChoice plain(arguments, SandboxChoice::Defaults::kNone);
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = OpenToCheck(connection, arguments, plain, problems);
  auto run = sandbox.standingRunRequest().send().getRun();
  const auto response = connection.Wait(run.checkRequest().send());
  for (const auto problem : response.getProblems()) {
    problems.push_back({problem.getFile(), problem.getLine(),
                        std::string(AsView(problem.getMessage())), problem.getWarning()});
  }
  return problems;
}

int CheckAgents(const Arguments& arguments) {
  const std::filesystem::path directory = arguments.Text("DIR");
  Json listed = Json::array();
  std::string text;
  uint64_t errors = 0;
  for (const auto& [file, line, message, warning] : FindProblems(WithHarnessOfDir(arguments))) {
    const char* severity = warning ? "warning" : "error";
    errors += warning ? 0 : 1;
    listed.push_back({{"file", file},
                      {"line", line > 0 ? Json(line) : Json()},
                      {"severity", severity},
                      {"message", message}});
    text += OneLine((directory / file).native()) + (line > 0 ? ":" + std::to_string(line) : "") +
            ": " + severity + ": " + OneLine(message) + '\n';
  }
  text += Counted(errors, "error") + ", " + Counted(listed.size() - errors, "warning") + '\n';
  Print(arguments.json() ? JsonLine({{"ok", errors == 0}, {"problems", listed}}) : text);
  return errors == 0 ? 0 : 1;
}

constexpr Option kAgentListOptions[] = {kSandboxOrSpec};
constexpr Option kShowOptions[] = {
    {"AGENT", "", "Its name (default: the program's last declared agent)"},
    kSandboxOrSpec,
    {"--program", "PROGRAM", "A folder of programs/ (default: the only one, or splox)"},
};
constexpr Option kCheckOptions[] = {
    {"DIR", "", "The harness", Option::kRequired},
    {"--image", "IMAGE", "The root file system to import it in (default: host)"},
    {"--env", "K=V", "Set a variable; may be repeated", Option::kRepeated},
    {"--secret", "KEY", "Set a variable from [secrets.KEY]; may be repeated", Option::kRepeated},
};

}  // namespace

constexpr Command kAgent{
    .name = "agent",
    .usage = "COMMAND ...",
    .summary = "Show the agents that a harness declares",
    .details = "The programs are run afresh in a sandbox, as at the start of a run.",
    .example = "splox-node agent list --harness ./my-harness",
};

constexpr Command kAgentList{
    .name = "agent list",
    .usage = "[-s NAME | SPEC]",
    .summary = "List the agents of every program",
    .details = "A broken program is reported on standard error, with exit status 1.",
    .example = "splox-node agent list --harness ./my-harness",
    .groups = {{"Options", kAgentListOptions}, kSpecGroup},
    .run = ListAgents,
};

constexpr Command kAgentShow{
    .name = "agent show",
    .usage = "[-s NAME | SPEC] [--program PROGRAM] [AGENT]",
    .summary = "Print an agent's spec, as a run would be told it now",
    .details = "A system prompt that is a function is called.",
    .example = "splox-node agent show Assistant -s dev --json",
    .groups = {{"Options", kShowOptions}, kSpecGroup},
    .run = ShowAgent,
};

constexpr Command kHarnessCheck{
    .name = "harness check",
    .usage = "[OPTIONS] DIR",
    .summary = "Report a harness's problems, each with its file and line",
    .details =
        "It imports the programs, tools and hooks in a sandbox, and calls no tool and no model.\n"
        "The exit status is 1 if there is an error, and 0 if there are only warnings.",
    .example = "splox-node harness check my-harness",
    .groups = {{"Options", kCheckOptions}},
    .run = CheckAgents,
};

}  // namespace splox::cli

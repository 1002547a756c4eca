#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/follow.h"
#include "supervisor/cli/sandbox_choice.h"
#include "supervisor/cli/standard_streams.h"

namespace splox::cli {
namespace {

rpc::Run::Client StartRun(rpc::Sandbox::Client sandbox, const Arguments& arguments,
                          const std::string& message) {
  auto start = sandbox.startRunRequest();
  auto request = start.initRequest();
  request.setMessage(message);
  request.setProgram(arguments.Text("--program"));
  request.setAgent(arguments.Text("--agent"));
  request.setChat(arguments.Text("--chat"));
  request.setProvider(arguments.Text("--provider"));
  request.setModel(arguments.Text("--model"));
  request.setTokenBudget(arguments.Count("--token-budget"));
  return start.send().getRun();
}

int Run(const Arguments& arguments) {
  SandboxChoice choice(arguments);
  RunView view(ChooseFormat(arguments), arguments.Text("--chat"));
  return Conclude(view, [&] {
    const std::string message = TextOrStdin(arguments.Text("MESSAGE"));
    if (message.empty()) throw std::runtime_error("the message on standard input is empty.");
    Connection& connection = Connection::Reach(arguments);
    auto sandbox = choice.Open(connection.node());
    Follow(connection, StartRun(sandbox, arguments, message), view);
  });
}

constexpr Option kOptions[] = {
    {"MESSAGE", "", "What to ask, or - for standard input", Option::kRequired},
    kSandboxOrSpec,
    {"--program", "PROGRAM", "A folder of programs/ (default: the only one, or splox)"},
    {"--agent", "AGENT", "Who answers (default: the program's last declared agent)"},
    {"--chat", "ID", "Continue this chat, or start it (default: a new one)"},
    {"--provider", "SLUG", "Use this provider in place of the agent's own"},
    {"--model", "MODEL", "Use this model in place of the agent's own"},
    {"--token-budget", "N", "Stop after the round that reaches this many tokens, in and out"},
};

}  // namespace

constexpr Command kRun{
    .name = "run",
    .usage = "[-s NAME | SPEC] [OPTIONS] MESSAGE",
    .summary = "Have an agent of a harness answer a message",
    .details =
        "Ctrl-C cancels the run. The exit status is 0 if it completed. --json prints one event a\n"
        "line, from run.started to run.finished.",
    .example =
        "splox-node run --harness ./my-harness 'Which Python do you have?'\n"
        "splox-node run -s dev --chat review - < request.md",
    .groups = {{"Options", kOptions}, kSpecGroup},
    .run = Run,
};

}  // namespace splox::cli

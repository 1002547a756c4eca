#include "cli/actors/messages.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/fleet.h"
#include "cli/runs/follow.h"
#include "cli/runs/run_request.h"
#include "cli/standard_streams.h"
#include "rpc/mention.h"

namespace splox::cli {
namespace {

int RunAsActor(const Arguments& arguments, const rpc::Mention& mention) {
  RefuseRunOptions(arguments);
  Connection& connection = Connection::Reach(arguments);
  const Sending sending{mention.rest};
  return SendToActor(connection, GetActor(connection, mention.name), sending, arguments) ==
                 Answered::kCompleted
             ? 0
             : 1;
}

int Run(const Arguments& arguments) {
  CheckRunLimits(arguments);
  if (arguments.Has("--fleet")) return RunInFleet(arguments);
  if (arguments.Has("--key") || arguments.Has("--no-wait")) {
    throw UsageError(
        "--key and --no-wait go with --fleet. For an actor, use `splox-node actor send`.");
  }
  SandboxChoice choice(arguments);
  std::optional<std::string> given;
  if (!ChoosesHarness(arguments)) {
    const rpc::Mention mention =
        rpc::ReadMention(given.emplace(TextOrStdin(arguments.Text("MESSAGE"))));
    if (!mention.name.empty()) return RunAsActor(arguments, mention);
  }
  RunView view(ChooseFormat(arguments), arguments.Text("--chat"));
  return Conclude(view, [&] {
    const std::string message = given ? *given : TextOrStdin(arguments.Text("MESSAGE"));
    if (message.empty()) throw std::runtime_error("the message on standard input is empty.");
    const Attachments attachments(arguments.All("--attach"));
    Connection& connection = Connection::Reach(arguments);
    auto sandbox = choice.OpenForRuns(connection);
    Follow(connection, StartRun(sandbox, arguments, message, attachments), view);
  });
}

constexpr Option kMessage[] = {
    {"MESSAGE", "", "What to ask, or - for standard input", Option::kRequired},
    {"--fleet", "", "Queue it for any node of the fleet; SPEC may then go with -s"},
    {"--key", "KEY", "With --fleet: a second run with this key is not started"},
    {"--no-wait", "", "With --fleet: print the run's id once it is queued"},
};

}  // namespace

constexpr Command kRun{
    .name = "run",
    .usage = "[-s NAME | SPEC] [OPTIONS] MESSAGE",
    .summary = "Have an agent of a harness answer a message",
    .details =
        "Ctrl-C cancels the run. The exit status is 0 if it completed, and 124 after --timeout.\n"
        "--json prints one event a line, from run.started to run.finished. `runs send` gives the\n"
        "run another message. Without a harness, @NAME addresses an actor.",
    .example =
        "splox-node run --harness ./my-harness 'Which Python do you have?'\n"
        "splox-node run -s dev --chat review - < request.md\n"
        "splox-node run '@reviewer What is left to do?'",
    .groups = {{"Arguments", kMessage}, {"Options", kRunOptions}, kSpecGroup},
    .run = Run,
};

}  // namespace splox::cli

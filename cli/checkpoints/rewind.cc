// The commands `runs diff` and `runs rewind`.
#include <set>

#include "base/parse_number.h"
#include "cli/checkpoints/changes.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/runs/run_id.h"
#include "cli/sandboxes/choice.h"
#include "cli/sandboxes/reports.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

int64_t ReadStep(const Arguments& arguments) {
  if (!arguments.Has("--step")) return -1;
  const std::string given = arguments.Text("--step");
  const auto step = ParseNumber<uint32_t>(given);
  if (!step) throw BadValue("--step", given, "a number, from 0");
  return *step;
}

void NotifyOfMountsIn(Connection& connection, rpc::RunInfo::Reader run, std::string_view what) {
  auto sandbox = GetSandbox(connection.node(), run.getSandbox());
  NotifyOfMounts(connection.Wait(sandbox.inspectRequest().send()).getInfo(), what);
}

int DiffRun(const Arguments& arguments) {
  const int64_t step = ReadStep(arguments);
  Connection& connection = Connection::Reach(arguments);
  const std::string id = ReadRunId(connection, arguments);
  auto request = connection.node().diffRunRequest();
  request.setId(id);
  request.setStep(step);
  ChangeList changes(arguments, !arguments.Has("--no-patch"), request);
  connection.Wait(request.send());
  Print(changes.Report());
  auto find = connection.node().getRunRequest();
  find.setId(id);
  const auto run = connection.Wait(find.send().getRun().inspectRequest().send());
  NotifyOfMountsIn(connection, run.getInfo(), "so changes there are not shown");
  return 0;
}

std::string ReportRewind(rpc::Rewound::Reader done, bool json) {
  const rpc::RunInfo::Reader run = done.getRun();
  if (json) {
    return JsonLine({{"run", AsView(run.getId())},
                     {"chat", AsView(run.getChat())},
                     {"sandbox", AsView(run.getSandbox())},
                     {"step", done.getStep()},
                     {"checkpoint", OrNull(AsView(done.getCheckpoint()))}});
  }
  std::vector<std::vector<std::string>> next{
      {"Say something else:",
       kj::str("splox-node run -s ", run.getSandbox(), " --chat ", run.getChat(), " MESSAGE")
           .cStr()},
      {"Let the agent go on:", kj::str("splox-node runs resume ", run.getId()).cStr()}};
  if (done.getCheckpoint().size() > 0) {
    next.push_back(
        {"Undo this:", kj::str("splox-node runs rewind ", run.getId(), " --undo").cStr()});
  }
  const auto sentence = kj::str("Sandbox ", run.getSandbox(), " and chat ", run.getChat(),
                                " are at step ", done.getStep(), ".");
  return OneLine(sentence.cStr()) + '\n' + Indent(Table(next), "  ");
}

// The disk belongs to the sandbox, so a rewind also affects the sandbox's other chats.
void NotifyOfOtherChats(Connection& connection, rpc::RunInfo::Reader made,
                        const std::string& from) {
  auto request = connection.node().listRunsRequest();
  request.setSandbox(made.getSandbox());
  const auto listed = connection.Wait(request.send());
  std::set<std::string> told{made.getChat(), ""};
  for (const auto run : listed.getRuns()) {
    if (AsView(run.getId()) == from) return;
    if (run.getParent().size() > 0 || !told.insert(run.getChat()).second) continue;
    Notify("chat " + std::string(run.getChat()) +
           " has used this sandbox since. Its files went back too, and its messages did not.");
  }
}

template <typename Request>
int SendRewind(Connection& connection, const Arguments& arguments, Request& request) {
  const std::string id = ReadRunId(connection, arguments);
  request.setId(id);
  const auto done = connection.Wait(request.send());
  if (arguments.Has("--undo") && done.getRewound().getCheckpoint().size() == 0) {
    Print(arguments.json() ? ReportRewind(done.getRewound(), true)
                           : "The chat is as it was before. No file has changed.\n");
    return 0;
  }
  Print(ReportRewind(done.getRewound(), arguments.json()));
  NotifyOfMountsIn(connection, done.getRewound().getRun(), "and was not rewound");
  if (arguments.Has("--step") && !arguments.Has("--fork")) {
    NotifyOfOtherChats(connection, done.getRewound().getRun(), id);
  }
  return 0;
}

int RewindRun(const Arguments& arguments) {
  const int64_t step = ReadStep(arguments);
  const bool undoes = arguments.Has("--undo");
  if (undoes && (step >= 0 || arguments.Has("--fork"))) {
    throw UsageError("--undo goes with neither --step nor --fork.");
  }
  if (!undoes && step < 0) {
    throw UsageError("say which step with --step N. `splox-node runs show` numbers them.");
  }
  Connection& connection = Connection::Reach(arguments);
  if (undoes) {
    auto request = connection.node().undoRewindRequest();
    return SendRewind(connection, arguments, request);
  }
  auto request = connection.node().rewindRunRequest();
  request.setStep(step);
  request.setFork(arguments.Text("--fork"));
  return SendRewind(connection, arguments, request);
}

constexpr Option kRunsDiffOptions[] = {kRunOption,
                                       {"--step", "N", "Only this step (default: the whole run)"},
                                       {"--no-patch", "", "Only list the files"},
                                       kPathOption};
constexpr Option kRewindOptions[] = {
    kRunOption,
    {"--step", "N", "Go back to the end of this step. 0 is before the first call"},
    {"--fork", "NAME", "Leave all as it is, and branch into a new sandbox and chat"},
    {"--undo", "", "Take back the rewind that made RUN"}};

}  // namespace

constexpr Command kRunsDiff{
    .name = "runs diff",
    .usage = "RUN [--step N] [--no-patch] [--path PATH]",
    .summary = "Show the files that a run changed, and how",
    .details = "Step N is the model's Nth reply and its calls. Host mounts are not compared.",
    .example = "splox-node runs diff run_5f1c2a9e0b7d4c33 --step 2",
    .groups = {{"Options", kRunsDiffOptions}},
    .run = DiffRun,
};

constexpr Command kRunsRewind{
    .name = "runs rewind",
    .usage = "RUN (--step N [--fork NAME] | --undo)",
    .summary = "Take a run's files and chat back to one of its steps",
    .details =
        "The sandbox's processes end, and its host mounts stay as they are. Nothing is deleted, "
        "so\n"
        "this can be undone.",
    .example = "splox-node runs rewind run_5f1c2a9e0b7d4c33 --step 2 --fork second-try",
    .groups = {{"Options", kRewindOptions}},
    .run = RewindRun,
};

}  // namespace splox::cli

// The commands `runs list`, `show`, `follow`, `send`, `cancel`, `resume`, `approve` and `deny`.

#include "base/parse_number.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/fleet.h"
#include "cli/json_line.h"
#include "cli/runs/event_fields.h"
#include "cli/runs/follow.h"
#include "cli/runs/run_id.h"
#include "cli/runs/run_request.h"
#include "cli/runs/usage_text.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

rpc::Run::Client GetRun(Connection& connection, const Arguments& arguments) {
  const auto get = [&](auto request) -> rpc::Run::Client {
    request.setId(ReadRunId(connection, arguments));
    return request.send().getRun();
  };
  return arguments.Has("--fleet") ? get(GetFleet(connection).getRunRequest())
                                  : get(connection.node().getRunRequest());
}

Json ToJson(rpc::Approval::Reader approval) {
  return {{"approval", AsView(approval.getId())},
          {"tool", AsView(approval.getTool())},
          {"arguments", Json::parse(AsView(approval.getArguments()))},
          {"reason", AsView(approval.getReason())}};
}

rpc::RunSpending SpendingOf(rpc::RunInfo::Reader info) {
  return {rpc::Spending::Read(info.getUsage()), rpc::Spending::Read(info.getTotalUsage())};
}

Json ToJson(rpc::RunInfo::Reader info) {
  const rpc::RunSpending spent = SpendingOf(info);
  Json approvals = Json::array();
  for (const auto approval : info.getApprovals()) approvals.push_back(ToJson(approval));
  const auto time = [](int64_t at) { return at == 0 ? Json() : Json(at); };
  return {{"run", AsView(info.getId())},
          {"status", AsView(info.getStatus())},
          {"sandbox", AsView(info.getSandbox())},
          {"chat", OrNull(AsView(info.getChat()))},
          {"parent", OrNull(AsView(info.getParent()))},
          {"agent", OrNull(AsView(info.getAgent()))},
          {"message", OrNull(AsView(info.getMessage()))},
          {"started_at", time(info.getStartedAt())},
          {"finished_at", time(info.getFinishedAt())},
          {"usage", Json::parse(spent.own.ToJsonText())},
          {"total_usage", Json::parse(spent.total.ToJsonText())},
          {"approvals", approvals}};
}

int ListRuns(const Arguments& arguments) {
  const uint32_t limit = arguments.Count("--limit");
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().listRunsRequest();
  request.setSandbox(arguments.Text("--sandbox"));
  request.setChat(arguments.Text("--chat"));
  if (limit > 0) request.setLimit(limit);
  request.setWithActive(limit == 0);
  const auto response = connection.Wait(request.send());

  Json runs = Json::array();
  std::vector<std::vector<std::string>> rows{
      {"RUN", "STATUS", "SANDBOX", "AGENT", "STARTED", "TOKENS", "CACHED", "COST", "MESSAGE"}};
  for (const auto info : response.getRuns()) {
    runs.push_back(ToJson(info));
    const auto waiting = info.getApprovals();
    const std::string about =
        waiting.size() == 0 ? info.getMessage().cStr()
                            : kj::str(waiting[0].getTool(), " ", waiting[0].getArguments()).cStr();
    const rpc::Spending spent = SpendingOf(info).total;
    rows.push_back({info.getId(), info.getStatus(), info.getSandbox(),
                    (info.getParent().size() > 0 ? "↳ " : "") + std::string(info.getAgent()),
                    info.getStartedAt() == 0 ? "" : Ago(info.getStartedAt()),
                    std::to_string(spent.tokens()), std::to_string(spent.cache_read_tokens),
                    CostText(spent), OneLine(about, 50)});
  }
  Print(arguments.json() ? JsonLine(runs) : runs.empty() ? "No runs.\n" : Table(rows));
  return 0;
}

class EventCollector final : public rpc::EventSink::Server {
 public:
  explicit EventCollector(std::vector<std::string>& events) : events_(events) {}

 private:
  kj::Promise<void> event(EventContext context) override {
    events_.emplace_back(AsView(context.getParams().getJson()));
    return kj::READY_NOW;
  }

  std::vector<std::string>& events_;
};

std::string TreeOf(Connection& connection, rpc::Run::Client run, Json facts);

// For an agent.started event.
std::string BranchOf(Connection& connection, const Json& started) {
  Json facts{{"run", started.at("child")}, {"call", started.value("call", Json())}};
  auto request = connection.node().getRunRequest();
  request.setId(started.at("child").get<std::string>());
  auto child = request.send().getRun();
  try {
    facts.update(ToJson(connection.Wait(child.inspectRequest().send()).getInfo()));
  } catch (const kj::Exception&) {  // Its record may have expired before its parent's.
    facts["error"] = DescribeCurrentException();
    return DumpJson(facts);
  }
  return TreeOf(connection, child, std::move(facts));
}

// The events are kept as text, so that large integers stay exact.
std::string TreeOf(Connection& connection, rpc::Run::Client run, Json facts) {
  std::vector<std::string> collected;
  auto request = run.followRequest();
  request.setSink(kj::heap<EventCollector>(collected));
  request.setWait(false);
  connection.Wait(request.send());
  connection.Wait(kj::evalLast([] {}));
  std::string events, children;
  for (const std::string& event : collected) {
    events.append(events.empty() ? "" : ",").append(event);
    const Json parsed = Json::parse(event, nullptr, false);
    if (event_fields::TypeOf(parsed) != rpc::EventType::kAgentStarted) continue;
    children.append(children.empty() ? "" : ",").append(BranchOf(connection, parsed));
  }
  std::string object = DumpJson(facts);
  object.pop_back();
  if (!children.empty()) object += ",\"children\":[" + children + "]";
  return object + ",\"events\":[" + events + "]}";
}

int ShowRun(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto run = GetRun(connection, arguments);
  const auto inspected = connection.Wait(run.inspectRequest().send());
  const rpc::RunInfo::Reader info = inspected.getInfo();
  if (arguments.json()) {
    Print(Escape(TreeOf(connection, run, ToJson(info))) + '\n');
    return 0;
  }
  const std::string usage = UsageText(SpendingOf(info));
  Print(OneLine(kj::str(info.getId(), " in ", info.getSandbox(), ": ", info.getStatus()).cStr()) +
        (usage.empty() ? "" : " · " + usage) + "\n\n");
  RunView view(ChooseFormat(arguments), "");
  view.ShowAsOfFleet(arguments.Has("--fleet"));
  view.ShowUserMessages();
  Follow(connection, run, view, {.wait = false, .owns_run = false});
  if (!view.error().empty()) Print(Escape(view.error()) + '\n');
  return 0;
}

int FollowRun(const Arguments& arguments) {
  const std::string given = arguments.Has("--from") ? arguments.Text("--from") : "0";
  const auto parsed = ParseNumber<uint64_t>(given);
  if (!parsed) throw BadValue("--from", given, "an event's seq, from 0");
  const uint64_t from = *parsed;
  Connection& connection = Connection::Reach(arguments);
  auto run = GetRun(connection, arguments);
  RunView view(ChooseFormat(arguments), "");
  view.ShowAsOfFleet(arguments.Has("--fleet"));
  view.ShowUserMessages();
  Follow(connection, run, view, {.from = from, .owns_run = false});
  if (!view.error().empty()) Notify(view.error());
  return ExitStatusOfRun(
      AsView(connection.Wait(run.inspectRequest().send()).getInfo().getStatus()));
}

int SendToRun(const Arguments& arguments) {
  const std::string message = TextOrStdin(arguments.Text("MESSAGE"));
  const Attachments attachments(arguments.All("--attach"));
  Connection& connection = Connection::Reach(arguments);
  auto request = GetRun(connection, arguments).sendRequest();
  request.setMessage(AsText(message));
  attachments.WriteTo(request);
  const auto sent = connection.Wait(request.send());
  Print(arguments.json() ? JsonLine({{"id", AsView(sent.getId())}})
                         : "Sent. The model reads it before its next request.\n");
  return 0;
}

int Cancel(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto run = GetRun(connection, arguments);
  connection.Wait(run.cancelRequest().send());
  const auto inspected = connection.Wait(run.inspectRequest().send());
  const rpc::RunInfo::Reader info = inspected.getInfo();
  Print(arguments.json() ? JsonLine(ToJson(info))
                         : kj::str(info.getId(), " has ended: ", info.getStatus(), ".\n").cStr());
  return 0;
}

int Resume(const Arguments& arguments) {
  CheckRunLimits(arguments);
  RunView view(ChooseFormat(arguments), "");
  view.ShowAsOfFleet(arguments.Has("--fleet"));
  return Conclude(view, [&] {
    Connection& connection = Connection::Reach(arguments);
    const auto resume = [&](auto request) {
      request.setId(ReadRunId(connection, arguments));
      WriteRunLimits(arguments, request);
      const auto resumed = connection.Wait(request.send());
      Follow(connection, resumed.getRun(), view, {.from = resumed.getFrom()});
    };
    arguments.Has("--fleet") ? resume(GetFleet(connection).resumeRunRequest())
                             : resume(connection.node().resumeRunRequest());
  });
}

template <bool kApprove>
int Decide(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto request = GetRun(connection, arguments).decideRequest();
  request.setApproval(arguments.Text("APPROVAL"));
  request.setApprove(kApprove);
  request.setReason(arguments.Text("--reason"));
  const auto response = connection.Wait(request.send());
  const rpc::Approval::Reader decided = response.getDecided();
  Json report = ToJson(decided);
  report["approved"] = kApprove;
  const auto sentence =
      kj::str(kApprove ? "Approved " : "Denied ", decided.getTool(), " ", decided.getArguments());
  Print(arguments.json() ? JsonLine(report) : OneLine(sentence.cStr(), 200) + '\n');
  return 0;
}

constexpr Option kApprovalOption{"APPROVAL", "", "Which one, if several wait"};
constexpr Option kRunOnly[] = {kRunOption, kOfFleet};
constexpr Option kRunsListOptions[] = {
    {"-s,--sandbox", "NAME", "Only those of this sandbox"},
    {"--chat", "ID", "Only those of this chat"},
    {"--limit", "N", "How many (default: 50)"},
};
constexpr Option kFollowOptions[] = {
    kRunOption, kOfFleet, {"--from", "SEQ", "Start at this event (default: 0)"}};
constexpr Option kRunsSendOptions[] = {
    kRunOption,
    {"MESSAGE", "", "What to say, or - for standard input", Option::kRequired},
    kAttachOption,
    kOfFleet};
constexpr Option kResumeOptions[] = {kRunOption, kRunTimeoutOption, kMaxIterationsOption, kOfFleet};
constexpr Option kApproveOptions[] = {kRunOption, kApprovalOption, kOfFleet};
constexpr Option kDenyOptions[] = {
    kRunOption, kApprovalOption, kOfFleet, {"--reason", "TEXT", "What the model is told"}};

}  // namespace

constexpr Command kRuns{
    .name = "runs",
    .summary = "See, steer, cancel, resume and rewind runs, and approve their calls"};

constexpr Command kRunsList{
    .name = "runs list",
    .usage = "[-s NAME] [--chat ID] [--limit N]",
    .summary = "List the latest runs, newest first",
    .example = "splox-node runs list -s dev",
    .groups = {{"Options", kRunsListOptions}},
    .run = ListRuns,
};

constexpr Command kRunsShow{
    .name = "runs show",
    .usage = "RUN",
    .summary = "Print a run's transcript so far, with its children's",
    .details = "--json prints one object, with the run's facts, its events and its children.",
    .example = "splox-node runs show run_5f1c2a9e0b7d4c33",
    .groups = {{"Options", kRunOnly}},
    .run = ShowRun,
};

constexpr Command kRunsFollow{
    .name = "runs follow",
    .usage = "RUN [--from SEQ]",
    .summary = "Print a run's events until it ends",
    .details =
        "Ctrl-C leaves the run going. The exit status is 0 if it completed. To reconnect, give "
        "the\n"
        "last \"seq\" that --json printed, plus one.",
    .example = "splox-node runs follow run_5f1c2a9e0b7d4c33 --from 12 --json",
    .groups = {{"Options", kFollowOptions}},
    .run = FollowRun,
};

constexpr Command kRunsSend{
    .name = "runs send",
    .usage = "RUN MESSAGE [--attach FILE]...",
    .summary = "Give a run in progress another message",
    .details =
        "The model reads it before its next request. If the run ends first, the message waits for\n"
        "the chat's next run, or for the resumed one.",
    .example = "splox-node runs send last 'Use pytest, not unittest.'",
    .groups = {{"Options", kRunsSendOptions}},
    .run = SendToRun,
};

constexpr Command kRunsCancel{
    .name = "runs cancel",
    .usage = "RUN",
    .summary = "End a run, its sub-agents and their calls",
    .example = "splox-node runs cancel run_5f1c2a9e0b7d4c33",
    .groups = {{"Options", kRunOnly}},
    .run = Cancel,
};

constexpr Command kRunsResume{
    .name = "runs resume",
    .usage = "RUN [--timeout TIME] [--max-iterations N]",
    .summary = "Continue an interrupted, cancelled, timed out, failed or rewound run",
    .details =
        "A call whose outcome is unknown is reported to the model as interrupted, and not run "
        "again.\n"
        "The time counts from now, and the iterations from the run's start. With a higher\n"
        "--max-iterations, a run that reached its limit goes on too. Output and exit status are\n"
        "as for `run`.",
    .example = "splox-node runs resume run_5f1c2a9e0b7d4c33",
    .groups = {{"Options", kResumeOptions}},
    .run = Resume,
};

constexpr Command kRunsApprove{
    .name = "runs approve",
    .usage = "RUN [APPROVAL]",
    .summary = "Let a call run that a hook has parked with t.Ask",
    .example = "splox-node runs approve run_5f1c2a9e0b7d4c33",
    .groups = {{"Options", kApproveOptions}},
    .run = Decide<true>,
};

constexpr Command kRunsDeny{
    .name = "runs deny",
    .usage = "RUN [APPROVAL] [--reason TEXT]",
    .summary = "Refuse a call that a hook has parked with t.Ask",
    .example = "splox-node runs deny run_5f1c2a9e0b7d4c33 --reason 'Not on a Friday.'",
    .groups = {{"Options", kDenyOptions}},
    .run = Decide<false>,
};

}  // namespace splox::cli

// The `actor` commands that work on existing actors.
#include "cli/commands/commands.h"

#include <unistd.h>

#include <csignal>

#include "base/ascii.h"
#include "cli/actors/messages.h"
#include "cli/actors/reports.h"
#include "cli/chat/line_reader.h"
#include "cli/json_line.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

int ListActors(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  const auto response = connection.Wait(connection.node().listActorsRequest().send());
  std::vector<rpc::ActorInfo::Reader> actors;
  for (const auto info : response.getActors()) actors.push_back(info);
  Print(ReportActors(actors, arguments.json()));
  return 0;
}

int ShowActor(const Arguments& arguments) {
  const uint32_t limit = arguments.Count("--limit");
  Connection& connection = Connection::Reach(arguments);
  auto actor = GetActor(connection, arguments.Text("NAME"));
  auto request = actor.mailRequest();
  request.setLimit(limit > 0 ? limit : 20);
  const auto mail = connection.Wait(request.send());
  Print(ReportActor(connection.Wait(actor.inspectRequest().send()).getInfo(), mail.getLetters(),
                    arguments.json()));
  return 0;
}

int Send(const Arguments& arguments) {
  const Sending sending{TextOrStdin(arguments.Text("MESSAGE")), arguments.Text("--key"),
                        !arguments.Has("--no-wait")};
  Connection& connection = Connection::Reach(arguments);
  const Answered answered =
      SendToActor(connection, GetActor(connection, arguments.Text("NAME")), sending, arguments);
  return answered == Answered::kCompleted ? 0 : 1;
}

int Feed(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto actor = GetActor(connection, arguments.Text("NAME"));
  connection.Wait(actor.whenResolved());
  LineReader lines(connection);
  Sending sending{.wait = !arguments.Has("--no-wait"),
                  .prepare = [](RunView& view) { view.ShowUserMessages(); }};
  const auto next_line = [&] {
    const auto leave = [](int number) { _exit(128 + number); };
    const auto interrupts = connection.OnSecondSignal({SIGINT}, leave).eagerlyEvaluate(nullptr);
    return connection.Wait(lines.Read());
  };
  int status = 0;
  for (uint64_t number = 1; const std::optional<std::string> line = next_line(); ++number) {
    if (IsBlank(*line)) continue;
    sending.message = *line;
    if (arguments.Has("--key"))
      sending.key = arguments.Text("--key") + ":" + std::to_string(number);
    const Answered answered = SendToActor(connection, actor, sending, arguments);
    if (answered == Answered::kCancelled) return 1;
    if (answered != Answered::kCompleted) status = 1;
  }
  return status;
}

template <typename Call>
int ChangeActor(const Arguments& arguments, const char* state, Call call) {
  Connection& connection = Connection::Reach(arguments);
  const std::string given = arguments.Text("NAME"),
                    name = given.substr(given.starts_with('@') ? 1 : 0);
  connection.Wait(call(GetActor(connection, name)).send());
  Print(arguments.json() ? JsonLine({{"name", name}, {"state", state}})
                         : "Actor " + OneLine(name) + " is " + state + ".\n");
  return 0;
}

int StopActor(const Arguments& arguments) {
  return ChangeActor(arguments, "stopped", [](auto actor) { return actor.stopRequest(); });
}

int StartActor(const Arguments& arguments) {
  return ChangeActor(arguments, "started", [](auto actor) { return actor.startRequest(); });
}

int RemoveActor(const Arguments& arguments) {
  return ChangeActor(arguments, "removed", [](auto actor) { return actor.removeRequest(); });
}

int Withdraw(const Arguments& arguments) {
  const uint32_t message_id = arguments.Count("LETTER");
  Connection& connection = Connection::Reach(arguments);
  auto actor = GetActor(connection, arguments.Text("NAME"));
  auto request = actor.withdrawRequest();
  request.setLetter(message_id);
  connection.Wait(request.send());
  auto wait = actor.awaitAnswerRequest();
  wait.setLetter(message_id);
  const std::string status = connection.Wait(wait.send()).getLetter().getStatus();
  Print(arguments.json() ? JsonLine({{"letter", message_id}, {"status", status}})
                         : "Message " + std::to_string(message_id) + " is " + status + ".\n");
  return 0;
}

constexpr Option kActorName{"NAME", "", "The actor, with or without @", Option::kRequired};
constexpr Option kNoWait{"--no-wait", "", "Return once it is in the mailbox"};
constexpr Option kActorOptions[] = {kActorName};
constexpr Option kShowActorOptions[] = {kActorName,
                                        {"--limit", "N", "Show this many messages (default: 20)"}};
constexpr Option kWithdrawOptions[] = {
    kActorName, {"LETTER", "", "Its number, as `actor show` lists it", Option::kRequired}};
constexpr Option kSendOptions[] = {
    kActorName,
    {"MESSAGE", "", "What to say, or - for standard input", Option::kRequired},
    {"--key", "KEY", "A second message with this key is not answered again"},
    kNoWait};
constexpr Option kFeedOptions[] = {
    kActorName,
    {"--key", "KEY", "Give line N the key KEY:N, so that a feed can be repeated"},
    kNoWait};

}  // namespace

constexpr Command kActor{
    .name = "actor",
    .usage = "COMMAND ...",
    .summary = "Work with long-lived agents that have a name and a mailbox",
    .details = "`splox-node run '@NAME MESSAGE'` and `splox-node chat @NAME` talk with one.",
    .example = "splox-node actor up ./my-harness",
};

constexpr Command kActorList{
    .name = "actor list",
    .usage = "",
    .summary = "List the actors",
    .example = "splox-node actor list",
    .run = ListActors,
};

constexpr Command kActorShow{
    .name = "actor show",
    .usage = "NAME [--limit N]",
    .summary = "Show an actor, its triggers and its latest mail",
    .example = "splox-node actor show reviewer",
    .groups = {{"Options", kShowActorOptions}},
    .run = ShowActor,
};

constexpr Command kActorSend{
    .name = "actor send",
    .usage = "NAME [OPTIONS] MESSAGE",
    .summary = "Send an actor a message, and show its answer",
    .details = "Ctrl-C withdraws the message. The exit status is 0 if its run completed.",
    .example = "splox-node actor send reviewer --key pr-41 'Review pull request 41.'",
    .groups = {{"Options", kSendOptions}},
    .run = Send,
};

constexpr Command kActorFeed{
    .name = "actor feed",
    .usage = "NAME [OPTIONS]",
    .summary = "Send an actor each line of standard input",
    .example = "tail -F alerts.log | splox-node actor feed triage --no-wait",
    .groups = {{"Options", kFeedOptions}},
    .run = Feed,
};

constexpr Command kActorWithdraw{
    .name = "actor withdraw",
    .usage = "NAME LETTER",
    .summary = "Cancel a message that waits or is being answered",
    .example = "splox-node actor withdraw reviewer 12",
    .groups = {{"Arguments", kWithdrawOptions}},
    .run = Withdraw,
};

constexpr Command kActorStop{
    .name = "actor stop",
    .usage = "NAME",
    .summary = "Have an actor take no further message",
    .details = "Its run in progress goes on, its mailbox still fills, and its schedules rest.",
    .example = "splox-node actor stop reviewer",
    .groups = {{"Arguments", kActorOptions}},
    .run = StopActor,
};

constexpr Command kActorStart{
    .name = "actor start",
    .usage = "NAME",
    .summary = "Have a stopped or failed actor go on",
    .example = "splox-node actor start reviewer",
    .groups = {{"Arguments", kActorOptions}},
    .run = StartActor,
};

constexpr Command kActorRemove{
    .name = "actor rm",
    .usage = "NAME",
    .summary = "Remove an actor, with its sandbox, memory and mail",
    .details = "Its runs stay.",
    .example = "splox-node actor rm reviewer",
    .groups = {{"Arguments", kActorOptions}},
    .run = RemoveActor,
};

}  // namespace splox::cli

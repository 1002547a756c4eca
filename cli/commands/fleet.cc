// The commands `run --fleet`, `fleet status` and `fleet drain`.
#include "cli/fleet.h"

#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/runs/follow.h"
#include "cli/runs/run_request.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

constexpr char kSyncWarning[] =
    "by default NATS syncs to disk every two minutes, so a power cut can lose runs that it has "
    "accepted. Make sure that each server has `sync_interval: always` in its jetstream block (NATS "
    "2.10 or later). Not every server has reported that setting to this node; "
    "docs/guides/run-a-fleet.md says how to let them.";

// Tells the user that the run is queued, since the command would otherwise look hung.
kj::Promise<void> NoticeQueued(Connection& connection, rpc::Run::Client run) {
  return connection.timer()
      .afterDelay(3 * kj::SECONDS)
      .then([run]() mutable { return run.inspectRequest().send(); })
      .then([](auto response) {
        const auto info = response.getInfo();
        if (info.getStatus() != "queued") return;
        Notify(kj::str(info.getId(),
                       " waits for a node with room, its image and its sandbox. See `splox-node "
                       "fleet status`.")
                   .cStr());
      })
      .catch_([](kj::Exception&&) {});
}

// While NATS is unreachable, the node keeps retrying for the length of a lease.
template <typename Request>
auto AskNats(Connection& connection, Request request) {
  const auto noticed = connection.timer()
                           .afterDelay(3 * kj::SECONDS)
                           .then([] { Notify("waiting for NATS, which does not answer."); })
                           .eagerlyEvaluate(nullptr);
  return connection.Wait(request.send());
}

int FleetStatus(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  const auto status = AskNats(connection, GetFleet(connection).statusRequest());
  Json report{{"nodes", Json::array()}, {"queues", Json::array()}, {"warnings", Json::array()}};
  if (!status.getSyncsAlways()) report["warnings"].push_back(kSyncWarning);
  std::vector<std::vector<std::string>> nodes{{"NODE", "RUNS", "IMAGES", "STATE"}},
      queues{{"IMAGE", "RUNS QUEUED OR IN PROGRESS"}};
  for (const auto node : status.getNodes()) {
    report["nodes"].push_back({{"name", AsView(node.getName())},
                               {"runs", node.getRuns()},
                               {"max_runs", node.getMaxRuns()},
                               {"draining", node.getDraining()},
                               {"refusal", OrNull(AsView(node.getRefusal()))},
                               {"images", JsonTexts(node.getImages())}});
    const std::string refusal = node.getRefusal();
    nodes.push_back({node.getName(), kj::str(node.getRuns(), "/", node.getMaxRuns()).cStr(),
                     kj::strArray(node.getImages(), ", ").cStr(),
                     node.getDraining() ? "draining"
                     : refusal.empty()  ? "ready"
                                        : refusal});
  }
  for (const auto queue : status.getQueues()) {
    report["queues"].push_back({{"image", AsView(queue.getImage())}, {"runs", queue.getRuns()}});
    queues.push_back({queue.getImage(), std::to_string(queue.getRuns())});
  }
  Print(arguments.json() ? JsonLine(report)
                         : Table(nodes) + (queues.size() > 1 ? "\n" + Table(queues) : ""));
  if (!arguments.json() && !status.getSyncsAlways()) Notify(kSyncWarning);
  return 0;
}

int FleetDrain(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto request = GetFleet(connection).drainRequest();
  request.setNode(arguments.Text("NODE"));
  request.setCancel(arguments.Has("--cancel"));
  const auto drained = connection.Wait(request.send());
  Json moves = Json::array();
  std::string text;
  bool is_empty = true;
  for (const auto move : drained.getMoved()) {
    const bool has_moved = move.getTo().size() > 0;
    is_empty &= has_moved;
    moves.push_back({{"sandbox", AsView(move.getSandbox())},
                     {"to", OrNull(AsView(move.getTo()))},
                     {"error", OrNull(AsView(move.getError()))}});
    text +=
        OneLine(kj::str(move.getSandbox(), has_moved ? " has moved to " : " stays: ", move.getTo(),
                        move.getError())
                    .cStr()) +
        "\n";
  }
  text += arguments.Has("--cancel") ? "The node takes runs again.\n"
                                    : "The node has no run of the fleet, and takes none.\n";
  Print(arguments.json() ? JsonLine({{"draining", !arguments.Has("--cancel")}, {"moved", moves}})
                         : text);
  return is_empty ? 0 : 1;
}

constexpr Option kFleetDrainOptions[] = {{"NODE", "", "Its name in the fleet (default: this node)"},
                                         {"--cancel", "", "Have it take runs again"}};

}  // namespace

rpc::Fleet::Client GetFleet(Connection& connection) {
  return connection.node().fleetRequest().send().getFleet();
}

int RunInFleet(const Arguments& arguments) {
  for (const std::string option : {"--harness", "--harness-copy", "--mount"}) {
    if (!arguments.Has(option)) continue;
    throw UsageError(option +
                     " cannot go with --fleet, where any node may take the run. Give the harness "
                     "with --harness-git URL.");
  }
  for (const Option& option : kSpecOptions) {
    if (!arguments.Has(option.key()) || arguments.Has("--harness-git")) continue;
    throw UsageError(
        std::string(option.key()) +
        " describes a new sandbox, which in a fleet needs a harness from --harness-git URL.");
  }
  capnp::MallocMessageBuilder spec;
  ReadSpec(arguments, spec.initRoot<rpc::SandboxSpec>());
  const auto submit = [&](Connection& connection, const std::string& message) {
    if (message.empty()) throw std::runtime_error("the message on standard input is empty.");
    auto request = GetFleet(connection).submitRequest();
    WriteRunRequest(arguments, message, Attachments(arguments.All("--attach")),
                    request.initRequest());
    request.setSandbox(arguments.Text("--sandbox"));
    request.setSpec(spec.getRoot<rpc::SandboxSpec>().asReader());
    request.setKey(arguments.Text("--key"));
    return AskNats(connection, kj::mv(request));
  };
  if (arguments.Has("--no-wait")) {
    const std::string message = TextOrStdin(arguments.Text("MESSAGE"));
    const auto sent = submit(Connection::Reach(arguments), message);
    Print(arguments.json()
              ? JsonLine({{"run", AsView(sent.getId())}, {"repeated", sent.getRepeated()}})
              : kj::str(sent.getId(), "\n").cStr());
    return 0;
  }
  RunView view(ChooseFormat(arguments), arguments.Text("--chat"));
  view.ShowAsOfFleet(true);
  return Conclude(view, [&] {
    const std::string message = TextOrStdin(arguments.Text("MESSAGE"));
    Connection& connection = Connection::Reach(arguments);
    auto sent = submit(connection, message);
    if (sent.getRepeated()) Notify("a run with this key was submitted before. This is that one.");
    const auto noticed = NoticeQueued(connection, sent.getRun()).eagerlyEvaluate(nullptr);
    Follow(connection, sent.getRun(), view);
  });
}

constexpr Command kFleet{
    .name = "fleet",
    .usage = "COMMAND ...",
    .summary = "See and empty the nodes that share a queue of runs",
    .details = "Each has [fleet] in its config. `splox-node run --fleet` adds a run to the queue.",
    .example = "splox-node fleet status",
};

constexpr Command kFleetStatus{
    .name = "fleet status",
    .summary = "List the fleet's nodes and queues",
    .example = "splox-node fleet status",
    .run = FleetStatus,
};

constexpr Command kFleetDrain{
    .name = "fleet drain",
    .usage = "[NODE] [--cancel]",
    .summary = "Have a node finish its runs, take no more, and hand over its sandboxes",
    .details = "The exit status is 1 if a sandbox could not be moved.",
    .example = "splox-node fleet drain node-2",
    .groups = {{"Options", kFleetDrainOptions}},
    .run = FleetDrain,
};

}  // namespace splox::cli

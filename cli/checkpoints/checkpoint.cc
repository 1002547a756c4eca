// The commands `checkpoint create`, `list`, `diff`, `restore` and `rm`, and `sandbox fork`.
#include "base/quantities.h"
#include "cli/checkpoints/changes.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/sandboxes/choice.h"
#include "cli/sandboxes/reports.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

struct NamedSandbox {
  explicit NamedSandbox(const Arguments& arguments)
      : name(arguments.Text("NAME")),
        connection(Connection::Reach(arguments)),
        client(GetSandbox(connection.node(), name)) {}

  std::string name;
  Connection& connection;
  rpc::Sandbox::Client client;
};

Json CheckpointJson(rpc::CheckpointInfo::Reader info) {
  return {{"label", AsView(info.getLabel())},
          {"automatic", info.getAutomatic()},
          {"reason", OrNull(AsView(info.getReason()))},
          {"created_at", info.getCreatedAt()}};
}

int CreateCheckpoint(const Arguments& arguments) {
  NamedSandbox sandbox(arguments);
  auto request = sandbox.client.checkpointRequest();
  request.setLabel(arguments.Text("LABEL"));
  auto inspected = sandbox.client.inspectRequest().send();
  const auto made = sandbox.connection.Wait(request.send());
  Print(arguments.json() ? JsonLine(CheckpointJson(made.getCheckpoint()))
                         : OneLine("Checkpoint " + arguments.Text("LABEL") +
                                   " holds the files of " + sandbox.name + ", and no processes.") +
                               '\n');
  NotifyOfMounts(sandbox.connection.Wait(inspected).getInfo(), "so no checkpoint holds it");
  return 0;
}

int ListCheckpoints(const Arguments& arguments) {
  NamedSandbox sandbox(arguments);
  const auto listed = sandbox.connection.Wait(sandbox.client.listCheckpointsRequest().send());
  Json all = Json::array();
  std::vector<std::vector<std::string>> rows{{"LABEL", "CREATED", "SIZE", "REASON"}};
  for (const auto info : listed.getCheckpoints()) {
    all.emplace_back(CheckpointJson(info))["bytes"] = info.getBytes();
    rows.push_back(
        {info.getLabel(), Ago(info.getCreatedAt()), FormatSize(info.getBytes()), info.getReason()});
  }
  Print(arguments.json() ? JsonLine(all) : all.empty() ? "No checkpoints.\n" : Table(rows));
  return 0;
}

int DiffCheckpoints(const Arguments& arguments) {
  NamedSandbox sandbox(arguments);
  auto request = sandbox.client.diffRequest();
  request.setFrom(arguments.Text("FROM"));
  request.setTo(arguments.Text("TO"));
  ChangeList changes(arguments, arguments.Has("--patch"), request);
  sandbox.connection.Wait(request.send());
  Print(changes.Report());
  return 0;
}

int RestoreCheckpoint(const Arguments& arguments) {
  NamedSandbox sandbox(arguments);
  const std::string label = arguments.Text("LABEL");
  auto request = sandbox.client.restoreRequest();
  request.setLabel(label);
  auto inspected = sandbox.client.inspectRequest().send();
  const auto restored = sandbox.connection.Wait(request.send());
  const std::string undo = restored.getUndo().getLabel();
  Print(arguments.json()
            ? JsonLine({{"name", sandbox.name}, {"restored", label}, {"undo", undo}})
            : Escape("Sandbox " + sandbox.name + " has the files of " + label +
                     " again, and none of its earlier processes.\nTo undo: splox-node checkpoint "
                     "restore " +
                     sandbox.name + " " + undo + "\n"));
  NotifyOfMounts(sandbox.connection.Wait(inspected).getInfo(), "and was not restored");
  return 0;
}

int RemoveCheckpoint(const Arguments& arguments) {
  NamedSandbox sandbox(arguments);
  const std::string label = arguments.Text("LABEL");
  auto request = sandbox.client.removeCheckpointRequest();
  request.setLabel(label);
  sandbox.connection.Wait(request.send());
  Print(arguments.json() ? JsonLine({{"label", label}, {"state", "removed"}})
                         : "Checkpoint " + OneLine(label) + " is removed.\n");
  return 0;
}

int ForkSandbox(const Arguments& arguments) {
  if (arguments.Text("NEW") == arguments.Text("NAME")) {
    throw UsageError("a fork needs a name of its own.");
  }
  NamedSandbox source(arguments);
  auto request = source.client.forkRequest();
  request.setName(arguments.Text("NEW"));
  request.setAt(arguments.Text("--at"));
  ReadChange(arguments, request.initChange());
  const auto made = source.connection.Wait(request.send().getSandbox().inspectRequest().send());
  const rpc::SandboxInfo::Reader info = made.getInfo();
  Print(arguments.json() ? ReportSandbox(info, true)
                         : ReportSandboxState(AsView(info.getName()), StateName(info), false));
  NotifyOfMounts(info, "which both sandboxes now share");
  return 0;
}

constexpr Option kOwner{"NAME", "", "The sandbox's name", Option::kRequired};
constexpr Option kOwnerOnly[] = {kOwner};
constexpr Option kOwnerAndLabel[] = {kOwner,
                                     {"LABEL", "", "The checkpoint's label", Option::kRequired}};
constexpr Option kCheckpointDiffOptions[] = {
    kOwner,
    {"FROM", "", "A checkpoint's label", Option::kRequired},
    {"TO", "", "Another (default: the files as they are)"},
    {"--patch", "", "Add a unified diff"},
    kPathOption};
constexpr Option kForkOptions[] = {
    kOwner,
    {"NEW", "", "The name of the new one", Option::kRequired},
    {"--at", "LABEL", "Start from this checkpoint (default: the files as they are)"},
    kUnmount,
    kUnset};

}  // namespace

constexpr Command kCheckpoint{
    .name = "checkpoint",
    .usage = "COMMAND ...",
    .summary = "Save, compare and restore the files of a named sandbox",
    .details =
        "A checkpoint holds the whole disk, with installed packages and a --harness-git checkout.\n"
        "It holds no processes, and no host directories that the sandbox mounts.",
    .example =
        "splox-node checkpoint create dev clean\n"
        "splox-node checkpoint restore dev clean",
};

constexpr Command kCheckpointCreate{
    .name = "checkpoint create",
    .usage = "NAME LABEL",
    .summary = "Save a sandbox's files under a label",
    .details = "The sandbox goes on. Its processes and host mounts are not saved.",
    .example = "splox-node checkpoint create dev clean",
    .groups = {{"Arguments", kOwnerAndLabel}},
    .run = CreateCheckpoint,
};

constexpr Command kCheckpointList{
    .name = "checkpoint list",
    .usage = "NAME",
    .summary = "List a sandbox's checkpoints, oldest first",
    .details = "SIZE is what one shares with neither the sandbox nor a later checkpoint.",
    .example = "splox-node checkpoint list dev",
    .groups = {{"Arguments", kOwnerOnly}},
    .run = ListCheckpoints,
};

constexpr Command kCheckpointDiff{
    .name = "checkpoint diff",
    .usage = "NAME FROM [TO] [--patch] [--path PATH]",
    .summary = "List the files that changed since a checkpoint",
    .example = "splox-node checkpoint diff dev clean --patch --path project",
    .groups = {{"Options", kCheckpointDiffOptions}},
    .run = DiffCheckpoints,
};

constexpr Command kCheckpointRestore{
    .name = "checkpoint restore",
    .usage = "NAME LABEL",
    .summary = "Give a sandbox the files of a checkpoint",
    .details =
        "Its processes end, and its present files become a checkpoint, so this can be undone.\n"
        "Host directories that it mounts stay as they are.",
    .example = "splox-node checkpoint restore dev clean",
    .groups = {{"Arguments", kOwnerAndLabel}},
    .run = RestoreCheckpoint,
};

constexpr Command kCheckpointRemove{
    .name = "checkpoint rm",
    .usage = "NAME LABEL",
    .summary = "Delete a checkpoint, and free its space",
    .example = "splox-node checkpoint rm dev clean",
    .groups = {{"Arguments", kOwnerAndLabel}},
    .run = RemoveCheckpoint,
};

constexpr Command kSandboxFork{
    .name = "sandbox fork",
    .usage = "NAME NEW [OPTIONS] [SPEC]",
    .summary = "Start a new sandbox with a copy of another's files",
    .details =
        "The first goes on. The new one has its spec with what SPEC changes, and so shares its\n"
        "host mounts and volumes. It has its services, but no other processes and no checkpoints.",
    .example = "splox-node sandbox fork dev trial --memory 8G --net none",
    .groups = {{"Options", kForkOptions}, kSpecGroup},
    .run = ForkSandbox,
};

}  // namespace splox::cli

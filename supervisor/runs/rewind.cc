#include "supervisor/runs/rewind.h"

#include <nlohmann/json.hpp>

#include "base/names.h"
#include "supervisor/checkpoints/steps.h"

namespace splox {
namespace {

constexpr uint64_t kEventsCopiedAtOnce = 64;

struct RewindPoint {
  RunRecord run;
  uint64_t step;
  uint64_t events;
  std::string disk;
};

// `disk` is the checkpoint that its last step is to have, and `undo` the label of the one
// that the sandbox's disk has become.
void AddRewoundRun(Sandbox& sandbox, const RewindPoint& point, const std::string& id,
                   const std::string& chat, const std::string& disk, const std::string& undo = "") {
  Site& site = sandbox.site();
  std::string rewound = ObjectText({{"type", EncodeJsonString("run.rewound")},
                                    {"from", EncodeJsonString(point.run.id)},
                                    {"step", std::to_string(point.step)}});
  if (!undo.empty()) {
    const std::string earlier = site.store.LastRunOf(chat, sandbox.tenant());
    rewound = WithMember(std::move(rewound), "earlier_run", EncodeJsonString(earlier));
    rewound = WithMember(std::move(rewound), "checkpoint", EncodeJsonString(undo));
  }
  site.store.AddRun({id, chat, sandbox.id(), sandbox.name(), point.run.request, "",
                     point.run.follows, sandbox.memory_scope()});
  const std::string name = EncodeJsonString(WithoutTenant(sandbox.name()));
  for (uint64_t at = 0; at < point.events; at += kEventsCopiedAtOnce) {
    std::vector<EventRecord> copies;
    for (std::string& event :
         site.store.Events(point.run.id, at, std::min(at + kEventsCopiedAtOnce, point.events))) {
      ReplaceMember(event, "run", EncodeJsonString(id));
      ReplaceMember(event, "chat", EncodeJsonString(chat));
      ReplaceMember(event, "sandbox", name);
      copies.push_back(EventRecord::Of(std::move(event)));
    }
    site.store.AppendEvents(id, at, copies);
  }
  // An undo may lead back to a run of another sandbox, whose disks do not fit this one.
  const bool is_foreign = !undo.empty() && point.run.sandbox_id != sandbox.id();
  if (!is_foreign) site.checkpoints.CopySteps(point.run.id, point.step, id);
  site.checkpoints.NoteStep(id, point.step, {disk, disk});
  site.events.Add(sandbox.name(), ObjectText({{"type", EncodeJsonString("run.started")},
                                              {"run", EncodeJsonString(id)}}));
  EventLog log(site, id, chat, sandbox.name());
  log.Append({rewound});
  log.Finish("rewound", "", "");
}

std::string Describe(const RewindPoint& point) {
  return "rewind of " + point.run.id + " to step " + std::to_string(point.step);
}

Task<Rewound> RewindInPlace(Node& node, SandboxPtr sandbox, RewindPoint point) {
  node.runs.RequireFreeChat(sandbox->tenant(), point.run.chat);
  const std::string id = NewRunId();
  auto record = [&node, &own = *sandbox, point, id](const CheckpointRecord& undo) {
    node.runs.RequireFreeChat(own.tenant(), point.run.chat);
    AddRewoundRun(own, point, id, point.run.chat, point.disk, undo.label);
  };
  const CheckpointRecord undo = co_await RestoreDisk(sandbox, point.disk, Describe(point), record);
  co_return Rewound{id, point.step, undo.label};
}

// The fork gets a checkpoint of its own, which outlasts the source.
Task<void> CopyTwice(Sandbox& fork, std::string from, std::string checkpoint) {
  for (const std::string& to : std::array{fork.id(), checkpoint}) {
    co_await CopyDisk(fork.site(), from, to);
    co_await FlushDisk(fork.site(), to);
  }
}

Task<Rewound> RewindIntoFork(Node& node, SandboxPtr source, RewindPoint point, std::string name) {
  const Rewound result{NewRunId(), point.step};
  const auto start_of = [](Sandbox& fork) { return fork.id() + "-start"; };
  Sandbox::Origin origin;
  origin.make_disk = [point, start_of](Sandbox& fork) {
    return CopyTwice(fork, point.disk, start_of(fork)).Promise();
  };
  origin.record = [point, result, start_of](Sandbox& fork) {
    fork.site().memories.CopyNotes(point.run.sandbox_id, fork.id());
    fork.site().checkpoints.Add({start_of(fork), fork.id(), "", Describe(point)});
    AddRewoundRun(fork, point, result.run, NewChatId(), start_of(fork));
  };
  co_await node.sandboxes.CreateNamed(name, source->spec(), origin);
  co_return result;
}

}  // namespace

SandboxPtr SandboxOfSteps(Node& node, const RunRecord& run) {
  if (run.sandbox_name.starts_with('_')) {
    Fail(run.id + " had an ephemeral sandbox. Only a run in a named one has checkpoints.");
  }
  if (SandboxPtr sandbox = node.sandboxes.FindById(run.sandbox_id)) return sandbox;
  Fail("the sandbox of " + run.id + " is gone, and its checkpoints with it.");
}

Task<Rewound> Rewind(Node& node, std::string run, uint64_t step, std::string fork) {
  const SandboxPtr sandbox = SandboxOfSteps(node, node.runs.Record(run));
  co_await AwaitSteps(*sandbox);
  const RunRecord record = node.runs.Record(run);
  const Steps steps(node.site, record);
  const RewindPoint point{record, step, steps.EventsThrough(step), steps.DiskAfter(step)};
  if (fork.empty()) co_return co_await RewindInPlace(node, sandbox, point);
  co_return co_await RewindIntoFork(node, sandbox, point, fork);
}

Task<Rewound> UndoRewind(Node& node, std::string run) {
  const SandboxPtr sandbox = SandboxOfSteps(node, node.runs.Record(run));
  std::string event = "{}";
  node.site.store.database().Run(
      "SELECT json FROM events WHERE run = ? AND type = 'run.rewound' ORDER BY seq", {run},
      [&](auto& row) { event = row.Text(0); });
  const Json rewound = ParseJson(event);
  if (!rewound.contains("checkpoint")) {
    Fail(run + (rewound.empty() ? " is not the run that a rewind made. `splox-node runs list` "
                                  "shows those as rewound."
                                : " is a fork, which changed nothing. To be rid of it, remove "
                                  "its sandbox."));
  }
  const std::string label = rewound.at("checkpoint");
  const RunRecord earlier = node.runs.Record(rewound.at("earlier_run"), sandbox->tenant());
  const CheckpointRecord saved = FindCheckpoint(*sandbox, label);
  if (earlier.chat != node.runs.Record(run).chat || saved.created_at > rewound.at("time")) {
    Fail(run + " was rewound before its sandbox came here, and that checkpoint did not come.");
  }
  const Steps steps(node.site, earlier);
  const RewindPoint point{earlier, steps.last(), steps.EventsThroughLast(), saved.disk};
  co_return co_await RewindInPlace(node, sandbox, point);
}

}  // namespace splox

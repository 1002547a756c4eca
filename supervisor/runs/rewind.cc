#include "supervisor/runs/rewind.h"

#include <nlohmann/json.hpp>

#include "rpc/run_event.h"
#include "supervisor/checkpoints/steps.h"
#include "supervisor/store/ids.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr uint64_t kEventsCopiedAtOnce = 64;

struct RewindPoint {
  RunRecord run;
  uint64_t step;
  uint64_t events;
  std::string disk;
};

// Records the new run that a rewind makes. `disk` becomes the checkpoint of its last step. `undo`
// is the label of the checkpoint that holds the disk from before the rewind, and is empty for a
// fork.
void AddRewoundRun(const Rewinder::Parts& parts, Sandbox& sandbox, const RewindPoint& point,
                   const std::string& id, const std::string& chat, const std::string& disk,
                   const std::string& undo = "") {
  std::string rewound = rpc::EncodeEvent(
      rpc::EventType::kRunRewound,
      {{"from", EncodeJsonString(point.run.id)}, {"step", std::to_string(point.step)}});
  if (!undo.empty()) {
    const std::string earlier = parts.store.LastRunOf(chat, sandbox.tenant());
    rewound = WithMember(std::move(rewound), "earlier_run", EncodeJsonString(earlier));
    rewound = WithMember(std::move(rewound), "checkpoint", EncodeJsonString(undo));
  }
  parts.store.AddRun({id, chat, sandbox.id(), sandbox.name(), point.run.request, "",
                      point.run.follows, sandbox.memory_scope()});
  const std::string name = EncodeJsonString(WithoutTenant(sandbox.name()));
  for (uint64_t at = 0; at < point.events; at += kEventsCopiedAtOnce) {
    std::vector<EventRecord> copies;
    for (std::string& event :
         parts.store.Events(point.run.id, at, std::min(at + kEventsCopiedAtOnce, point.events))) {
      ReplaceMember(event, "run", EncodeJsonString(id));
      ReplaceMember(event, "chat", EncodeJsonString(chat));
      ReplaceMember(event, "sandbox", name);
      copies.push_back(EventRecord::Of(std::move(event)));
    }
    parts.store.AppendEvents(id, at, copies);
  }
  // An undo may lead back to a run of another sandbox, whose disks do not fit this one.
  const bool is_foreign = !undo.empty() && point.run.sandbox_id != sandbox.id();
  if (!is_foreign) parts.store.checkpoints().CopySteps(point.run.id, point.step, id);
  parts.store.checkpoints().NoteStep(id, point.step, {disk, disk});
  parts.events.Add(sandbox.name(),
                   rpc::EncodeEvent(rpc::EventType::kRunStarted, {{"run", EncodeJsonString(id)}}));
  const auto log = parts.runs.OpenEvents(id, chat, sandbox.name());
  log->Append({rewound});
  log->Finish("rewound", "", "");
}

std::string Describe(const RewindPoint& point) {
  return "rewind of " + point.run.id + " to step " + std::to_string(point.step);
}

Task<Rewound> RewindInPlace(const Rewinder::Parts& parts, SandboxPtr sandbox, RewindPoint point) {
  parts.runs.RequireFreeChat(sandbox->tenant(), point.run.chat);
  const std::string id = NewRunId();
  auto record = [&parts, &own = *sandbox, point, id](const CheckpointRecord& undo) {
    parts.runs.RequireFreeChat(own.tenant(), point.run.chat);
    AddRewoundRun(parts, own, point, id, point.run.chat, point.disk, undo.label);
  };
  const CheckpointRecord undo =
      co_await parts.checkpoints.Restore(sandbox, point.disk, Describe(point), record);
  co_return Rewound{id, point.step, undo.label};
}

// The fork gets a checkpoint of its own, which outlasts the source.
Task<void> CopyTwice(DiskStore& disks, Sandbox& fork, std::string from, std::string checkpoint) {
  for (const std::string& to : std::array{fork.id(), checkpoint}) {
    co_await disks.Copy(from, to);
    co_await disks.Flush(to);
  }
}

Task<Rewound> RewindIntoFork(const Rewinder::Parts& parts, SandboxPtr source, RewindPoint point,
                             std::string name) {
  const Rewound result{NewRunId(), point.step};
  const auto start_of = [](Sandbox& fork) { return fork.id() + "-start"; };
  Sandbox::Origin origin;
  origin.make_disk = [&parts, point, start_of](Sandbox& fork) {
    return CopyTwice(parts.disks, fork, point.disk, start_of(fork)).Promise();
  };
  origin.record = [&parts, point, result, start_of](Sandbox& fork) {
    parts.store.memories().CopyNotes(point.run.sandbox_id, fork.id());
    parts.store.checkpoints().Add({start_of(fork), fork.id(), "", Describe(point)});
    AddRewoundRun(parts, fork, point, result.run, NewChatId(), start_of(fork));
  };
  co_await parts.sandboxes.CreateNamed(name, source->spec(), origin);
  co_return result;
}

}  // namespace

SandboxPtr Rewinder::SandboxOfSteps(const RunRecord& run) {
  if (run.sandbox_name.starts_with('_')) {
    Fail(run.id + " had an ephemeral sandbox. Only a run in a named one has checkpoints.");
  }
  if (SandboxPtr sandbox = parts_.sandboxes.FindById(run.sandbox_id)) return sandbox;
  Fail("the sandbox of " + run.id + " is gone, and its checkpoints with it.");
}

Task<Rewound> Rewinder::Rewind(std::string run, uint64_t step, std::string fork) {
  const SandboxPtr sandbox = SandboxOfSteps(parts_.runs.Record(run));
  co_await AwaitSteps(*sandbox);
  const RunRecord record = parts_.runs.Record(run);
  const Steps steps(parts_.store, record);
  const RewindPoint point{record, step, steps.EventsThrough(step), steps.DiskAfter(step)};
  if (fork.empty()) co_return co_await RewindInPlace(parts_, sandbox, point);
  co_return co_await RewindIntoFork(parts_, sandbox, point, fork);
}

Task<Rewound> Rewinder::Undo(std::string run) {
  const SandboxPtr sandbox = SandboxOfSteps(parts_.runs.Record(run));
  const std::string event = parts_.store.LastEvent(run, rpc::NameOf(rpc::EventType::kRunRewound));
  const Json rewound = ParseJson(event.empty() ? "{}" : event);
  if (!rewound.contains("checkpoint")) {
    Fail(run + (rewound.empty() ? " is not the run that a rewind made. `splox-node runs list` "
                                  "shows those as rewound."
                                : " is a fork, which changed nothing. To be rid of it, remove "
                                  "its sandbox."));
  }
  const std::string label = rewound.at("checkpoint");
  const RunRecord earlier = parts_.runs.Record(rewound.at("earlier_run"), sandbox->tenant());
  const CheckpointRecord saved = parts_.checkpoints.Find(*sandbox, label);
  if (earlier.chat != parts_.runs.Record(run).chat || saved.created_at > rewound.at("time")) {
    Fail(run + " was rewound before its sandbox came here, and that checkpoint did not come.");
  }
  const Steps steps(parts_.store, earlier);
  const RewindPoint point{earlier, steps.last(), steps.EventsThroughLast(), saved.disk};
  co_return co_await RewindInPlace(parts_, sandbox, point);
}

}  // namespace splox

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

std::string EncodeRewind(const RewindPoint& point) {
  return rpc::EncodeEvent(rpc::EventType::kRunRewound, {{"from", EncodeJsonString(point.run.id)},
                                                        {"step", std::to_string(point.step)}});
}

void CopyEvents(Store& store, const RewindPoint& point, const std::string& id,
                const std::string& chat, const std::string& sandbox_name) {
  const std::string name = EncodeJsonString(WithoutTenant(sandbox_name));
  for (uint64_t at = 0; at < point.events; at += kEventsCopiedAtOnce) {
    std::vector<EventRecord> copies;
    for (std::string& event :
         store.Events(point.run.id, at, std::min(at + kEventsCopiedAtOnce, point.events))) {
      ReplaceMember(event, "run", EncodeJsonString(id));
      ReplaceMember(event, "chat", EncodeJsonString(chat));
      ReplaceMember(event, "sandbox", name);
      copies.push_back(EventRecord::Of(std::move(event)));
    }
    store.AppendEvents(id, at, copies);
  }
}

void FinishRewoundRun(const Rewinder::Parts& parts, const std::string& id, const std::string& chat,
                      const std::string& sandbox_name, const std::string& rewound) {
  parts.events.Add(sandbox_name,
                   rpc::EncodeEvent(rpc::EventType::kRunStarted, {{"run", EncodeJsonString(id)}}));
  const auto log = parts.runs.OpenEvents(id, chat, sandbox_name);
  log->Append({rewound});
  log->Finish("rewound", "", "");
}

// Records the new run that a rewind makes. `disk` becomes the checkpoint of its last step. `undo`
// is the label of the checkpoint that holds the disk from before the rewind, and is empty for a
// fork.
void AddRewoundRun(const Rewinder::Parts& parts, Sandbox& sandbox, const RewindPoint& point,
                   const std::string& id, const std::string& chat, const std::string& disk,
                   const std::string& undo = "") {
  std::string rewound = EncodeRewind(point);
  if (!undo.empty()) {
    const std::string earlier = parts.store.LastRunOf(chat, sandbox.tenant());
    rewound = WithMember(std::move(rewound), "earlier_run", EncodeJsonString(earlier));
    rewound = WithMember(std::move(rewound), "checkpoint", EncodeJsonString(undo));
  }
  parts.store.AddRun({id, chat, sandbox.id(), sandbox.name(), point.run.request, "",
                      point.run.follows, sandbox.memory_scope()});
  CopyEvents(parts.store, point, id, chat, sandbox.name());
  // An undo may lead back to a run of another sandbox, whose disks do not fit this one.
  const bool is_foreign = !undo.empty() && point.run.sandbox_id != sandbox.id();
  if (!is_foreign) parts.store.checkpoints().CopySteps(point.run.id, point.step, id);
  parts.store.checkpoints().NoteStep(id, point.step, {disk, disk});
  FinishRewoundRun(parts, id, chat, sandbox.name(), rewound);
}

// Takes back the chat of `last`, which is its newest run, and leaves the disk alone.
Rewound RewindChatOnly(const Rewinder::Parts& parts, const RunRecord& last,
                       const RewindPoint& point) {
  parts.runs.RequireFreeChat(TenantOf(last.sandbox_name), last.chat);
  const std::string id = NewRunId();
  const std::string rewound =
      WithMember(EncodeRewind(point), "earlier_run", EncodeJsonString(last.id));
  parts.store.database().Transact(Database::Commit::kWritten, [&] {
    parts.store.AddRun({id, last.chat, last.sandbox_id, last.sandbox_name, point.run.request, "",
                        point.run.follows, last.memory});
    CopyEvents(parts.store, point, id, last.chat, last.sandbox_name);
    if (point.run.sandbox_id == last.sandbox_id)
      parts.store.checkpoints().CopySteps(point.run.id, point.step, id);
    FinishRewoundRun(parts, id, last.chat, last.sandbox_name, rewound);
  });
  return {id, point.step};
}

// Returns `events`, or more if the run has a later event of one of these types.
uint64_t EventsThrough(Store& store, const std::string& run, uint64_t events,
                       std::initializer_list<rpc::EventType> types) {
  for (const rpc::EventType type : types)
    events = std::max(events, rpc::EventView(store.LastEvent(run, rpc::NameOf(type))).seq() + 1);
  return events;
}

// The end of a run, with the messages that were sent after its last step.
RewindPoint EndOf(Store& store, const RunRecord& run, const std::string& disk) {
  using enum rpc::EventType;
  const Steps steps(store, run);
  return {run, steps.last(),
          EventsThrough(store, run.id, steps.EventsThroughLast(),
                        {kRunAttachments, kMessageSent, kMessageTaken}),
          disk};
}

RunRecord NewestOfChat(const Rewinder::Parts& parts, const RunRecord& run) {
  return parts.runs.Record(parts.store.LastRunOf(run.chat, TenantOf(run.sandbox_name)));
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
  const RunRecord made = parts_.runs.Record(run);
  const std::string event = parts_.store.LastEvent(run, rpc::NameOf(rpc::EventType::kRunRewound));
  const Json rewound = ParseJson(event.empty() ? "{}" : event);
  if (!rewound.contains("earlier_run")) {
    Fail(run + (rewound.empty() ? " is not the run that a rewind made. `splox-node runs list` "
                                  "shows those as rewound."
                                : " is a fork, which changed nothing. To be rid of it, remove "
                                  "its sandbox."));
  }
  const RunRecord earlier =
      parts_.runs.Record(rewound.at("earlier_run"), TenantOf(made.sandbox_name));
  if (!rewound.contains("checkpoint")) {
    if (earlier.chat != made.chat) Fail(run + " was rewound in a chat that is not on this node.");
    co_return RewindChatOnly(parts_, NewestOfChat(parts_, made), EndOf(parts_.store, earlier, ""));
  }
  const SandboxPtr sandbox = SandboxOfSteps(made);
  const std::string label = rewound.at("checkpoint");
  const CheckpointRecord saved = parts_.checkpoints.Find(*sandbox, label);
  if (earlier.chat != parts_.runs.Record(run).chat || saved.created_at > rewound.at("time")) {
    Fail(run + " was rewound before its sandbox came here, and that checkpoint did not come.");
  }
  const RewindPoint point = EndOf(parts_.store, earlier, saved.disk);
  co_return co_await RewindInPlace(parts_, sandbox, point);
}

Task<Rewound> Rewinder::UndoTurn(RunRecord of_chat) {
  const SandboxPtr sandbox = parts_.sandboxes.FindById(NewestOfChat(parts_, of_chat).sandbox_id);
  if (sandbox && !sandbox->identity().ephemeral) co_await AwaitSteps(*sandbox);
  const RunRecord last = NewestOfChat(parts_, of_chat);
  if (!last.parent.empty()) Fail(last.id + " is a sub-agent's run. Undo " + last.parent + ".");
  // A run without messages is no turn: it failed at once, or an earlier undo made it.
  RunRecord turn = last;
  while (parts_.store.LastEvent(turn.id, rpc::NameOf(rpc::EventType::kMessage)).empty()) {
    if (turn.follows.empty()) Fail("the chat has no turn left to undo.");
    turn = parts_.runs.Record(turn.follows);
  }
  const std::vector<StepRecord> steps = parts_.store.checkpoints().Steps(turn.id);
  const bool has_disk =
      sandbox && turn.sandbox_id == sandbox->id() && !steps.empty() && !steps[0].ended_with.empty();
  // The copy keeps what a resumed run needs to ask the message again.
  RewindPoint point{turn, 0, 1, has_disk ? steps[0].ended_with : ""};
  point.run.chat = last.chat;
  const std::vector<std::string> second = parts_.store.Events(turn.id, 1, 2);
  point.events += rpc::EventView(second.at(0)).type() == rpc::EventType::kRunAttachments;
  if (!has_disk) co_return RewindChatOnly(parts_, last, point);
  co_return co_await RewindInPlace(parts_, sandbox, point);
}

}  // namespace splox

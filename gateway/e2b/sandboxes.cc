#include "gateway/e2b/sandboxes.h"

#include <cmath>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "rpc/wire.h"

namespace splox::gateway::e2b {
namespace {

constexpr std::string_view kSandboxPrefix = "e2b-", kSnapshotPrefix = "e2b-snapshot-";
constexpr size_t kIdBytes = 12;
constexpr std::chrono::milliseconds kTick(250);
constexpr int kTicksToASample = 20;
constexpr size_t kMostSamples = 720;  // The samples of one hour.

bool IsOurName(std::string_view name) {
  const std::string_view prefix =
      name.starts_with(kSnapshotPrefix) ? kSnapshotPrefix : kSandboxPrefix;
  return name.starts_with(prefix) && name.size() == prefix.size() + 2 * kIdBytes &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == std::string::npos;
}

void WarnOf(kj::Exception&& failure) {
  log::Warning("cannot end an E2B sandbox: ", ReasonOf(failure));
}

// Queues `change`. Pausing and resuming take several calls each, which must not interleave.
kj::Promise<void> InTurn(const SandboxPtr& box, kj::Function<kj::Promise<void>()> change) {
  auto next = kj::newPromiseAndFulfiller<void>();
  return std::exchange(box->turn, kj::mv(next.promise))
      .then(kj::mv(change))
      .attach(kj::defer([done = kj::mv(next.fulfiller)]() mutable { done->fulfill(); }));
}

}  // namespace

HttpError TrackedSandbox::CurrentError() const {
  HttpError error = CurrentHttpError();
  if (error.status == 404 || is_removed || is_paused()) error.status = 502;
  return error;
}

kj::Promise<void> TrackedSandbox::Save() {
  note["format"] = 1;
  auto request = sandbox.setNoteRequest();
  request.setNote(AsText(DumpJson(note)));
  return request.send().ignoreResult();
}

void TrackedSandbox::Sample(rpc::SandboxInfo::Reader info) {
  const double cpus =
      info.getSpec().getCpus() > 0 ? info.getSpec().getCpus() : std::thread::hardware_concurrency();
  note["cpus"] = static_cast<int>(std::ceil(cpus));
  note["memory"] = info.getSpec().getMemoryBytes();
  note["disk"] = info.getSpec().getDiskBytes();
  if (!info.hasUsage() || is_paused()) return;
  const int64_t now = NowMilliseconds(), then = std::exchange(sampled_at, now);
  const uint64_t cpu = info.getUsage().getCpuMicroseconds(),
                 before = std::exchange(sampled_cpu, cpu);
  const double share = static_cast<double>(cpu - std::min(cpu, before)) / 1000 /
                       std::max<double>(now - then, 1) / cpus;
  if (samples.size() == kMostSamples) samples.pop_front();
  samples.push_back({{"timestamp", IsoTime(now)},
                     {"timestampUnix", now / 1000},
                     {"cpuUsedPct", std::round(std::min(share, 1.0) * 10000) / 100},
                     {"memUsed", info.getUsage().getMemoryBytes()}});
}

void TrackedSandbox::WriteVariables(std::map<std::string, std::string> more,
                                    rpc::Command::Builder command) const {
  more.merge(OptionalTexts(note, "env"));
  more.insert({{"E2B_SANDBOX", "true"}, {"E2B_SANDBOX_ID", id}});
  auto variables = command.initEnv(more.size());
  for (size_t i = 0; const auto& [name, value] : more) {
    variables[i].setName(AsText(name));
    variables[i++].setValue(AsData(value));
  }
}

std::string Sandboxes::NewId(bool for_snapshot) {
  return std::string(for_snapshot ? kSnapshotPrefix : kSandboxPrefix) + RandomId(kIdBytes);
}

asio::awaitable<void> Sandboxes::Load() { return Refresh(Occasion::kStart); }

asio::awaitable<void> Sandboxes::FollowKeys() {
  std::erase_if(by_id_, [](const auto& entry) { return entry.second->key.is_revoked(); });
  return Refresh(Occasion::kNewKeys);
}

asio::awaitable<void> Sandboxes::Refresh(Occasion occasion) {
  const bool starts = occasion == Occasion::kStart;
  // Those that the node no longer lists were removed by an operator.
  std::map<std::string, SandboxPtr> missing = by_id_;
  std::set<std::string> tenants;
  std::map<std::string, int64_t> made_at;
  const std::vector<Key*> keys = keys_.all();
  for (Key* const each : keys) {
    Key& key = *each;
    if (!tenants.insert(key.tenant).second) continue;
    auto request = key.node.listSandboxesRequest();
    request.setWithUsage(true);
    std::optional<capnp::Response<rpc::Node::ListSandboxesResults>> listed;
    try {
      listed.emplace(co_await rpc::Await(request.send()));
    } catch (const kj::Exception& failure) {
      // A tenant that has used up its calls misses a sample. Failing would end the whole gateway.
      if (starts || failure.getType() != kj::Exception::Type::OVERLOADED) throw;
      std::erase_if(missing, [&](auto& entry) { return entry.second->key.tenant == key.tenant; });
      continue;
    }
    for (const auto info : listed->getSandboxes()) {
      const std::string name = info.getName();
      const bool is_untracked = occasion == Occasion::kNewKeys && !key.is_revoked() &&
                                (!Find(name) || made_at.contains(name));
      if ((starts || is_untracked) && IsOurName(name)) {
        const Json note = exact::ParseJsonOrNull(FromWire(info.getNote()));
        // A sandbox without a note was never fully created.
        if (starts && info.getNote().size() == 0)
          key.GetSandbox(name).removeRequest().send().detach(WarnOf);
        // Each tenant has its own names, so over the RPC one tenant can name a sandbox with the id
        // of another tenant's. The older sandbox keeps the id.
        const int64_t first = made_at.try_emplace(name, info.getCreatedAt()).first->second;
        if (Member(note, "format") == 1 && info.getCreatedAt() <= first) {
          made_at[name] = info.getCreatedAt();
          Add(std::make_shared<TrackedSandbox>(name, key, key.GetSandbox(name), note));
        }
      }
      const SandboxPtr box = Find(name);
      if (!box || box->key.tenant != key.tenant) continue;
      box->Sample(info);
      missing.erase(name);
    }
  }
  for (const auto& [id, box] : missing) by_id_.erase(id);
}

asio::awaitable<void> Sandboxes::ExpireAndSample() {
  rpc::Wakeup clock(io_.get_executor());
  for (int tick = 1;; tick = (tick + 1) % kTicksToASample) {
    co_await clock.Wait(In(kTick));
    std::vector<SandboxPtr> due;
    for (const auto& [id, box] : by_id_) {
      if (!box->is_snapshot() && !box->is_paused() &&
          Member(box->note, "end_at") <= NowMilliseconds())
        due.push_back(box);
    }
    for (const SandboxPtr& box : due) Expire(box);
    if (tick == 0 && !by_id_.empty()) co_await Refresh(Occasion::kSample);
  }
}

void Sandboxes::Expire(const SandboxPtr& box) {
  const Json& lifecycle = Member(box->note, "lifecycle");
  const bool pauses = Member(lifecycle, "onTimeout") == "pause";
  (pauses ? Pause(box, Member(lifecycle, "keepMemory") != false) : Remove(box)).detach(WarnOf);
}

SandboxPtr Sandboxes::Find(const std::string& id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

kj::Promise<void> Sandboxes::Remove(const SandboxPtr& box) {
  by_id_.erase(box->id);
  box->is_removed = true;
  return box->sandbox.removeRequest().send().ignoreResult().attach(SandboxPtr(box));
}

kj::Promise<void> Sandboxes::Pause(const SandboxPtr& box, bool keeps_memory) {
  const auto mark = [box] { box->note.update({{"paused", true}, {"end_at", NowMilliseconds()}}); };
  mark();
  const auto stop = [box] { return box->sandbox.stopRequest().send().ignoreResult(); };
  return InTurn(box, [box, keeps_memory, mark, stop] {
    if (!box->is_paused()) mark();  // A resume was queued before this pause.
    return box->Save().then([box, keeps_memory, stop] {
      if (!keeps_memory) return stop();
      // A stopped sandbox has no memory to keep.
      return box->sandbox.pauseRequest().send().ignoreResult().catch_(
          [stop](kj::Exception&&) { return stop(); });
    });
  });
}

kj::Promise<void> Sandboxes::Resume(const SandboxPtr& box, bool keeps_memory) {
  return InTurn(box, [box, keeps_memory, end_at = box->note.at("end_at")] {
    kj::Promise<void> stopped = kj::READY_NOW;
    if (!keeps_memory) stopped = box->sandbox.stopRequest().send().ignoreResult();
    return stopped.then([box] { return box->sandbox.startRequest().send().ignoreResult(); })
        .then([box] { return box->sandbox.resumeRequest().send().ignoreResult(); })
        .then([box, end_at] {
          if (box->is_paused()) box->note.update({{"paused", false}, {"end_at", end_at}});
          return box->Save();
        });
  });
}

}  // namespace splox::gateway::e2b

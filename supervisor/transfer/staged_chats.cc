#include "supervisor/transfer/staged_chats.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/descriptors.h"
#include "base/log.h"
#include "base/wording.h"
#include "supervisor/store/ids.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kLongestLine = 64 << 20;
constexpr size_t kMostRunBytes = 256 << 20;  // Of the records alone, which are held in memory.
constexpr size_t kMostRuns = 100'000;
constexpr size_t kMostRunning = 1000;
constexpr size_t kMostSteps = 200'000;
constexpr size_t kBytesStagedAtOnce = 256 << 10;
constexpr std::streamoff kMostLateBytes = 64 << 20;

}  // namespace

StagedChats::~StagedChats() noexcept {
  try {
    store_.database().Transact(Database::Commit::kWritten, [&] {
      for (const Run& run : runs_) {
        if (run.known_events > 0 || !run_ids_.contains(run.record.id)) continue;
        staged_.Discard(IdOf(run.record.id));
      }
    });
  } catch (...) {
    log::Warning("cannot delete the chats of a failed import: ", CurrentFailure());
  }
}

Task<void> StagedChats::Stage(Fd file) {
  lines_.open(PathOf(file));
  auto index = [this] { Index(); };
  co_await loop_.OnThread(std::move(index));
  ChooseIds();
  for (const Run& run : runs_) {
    if (run.known_events > 0) continue;
    lines_.seekg(run.first_event);
    for (uint64_t at = 0; at < run.events;) {
      at = CopySomeEvents(run, at);
      co_await loop_.After(0);
    }
  }
}

void StagedChats::Index() {
  std::set<std::string> earlier{""};
  for (size_t bytes = 0, running = 0, steps = 0; lines_.peek() != EOF;) {
    const std::string line = ReadLine();
    if ((bytes += line.size()) > kMostRunBytes || runs_.size() == kMostRuns) {
      Fail("it has more than 100,000 runs, or 256 MiB of their first messages");
    }
    Run& run = runs_.emplace_back(Run{archive::ReadRun(line), lines_.tellg()});
    if (!earlier.contains(run.record.follows) || !earlier.insert(run.record.id).second) {
      Fail("it is damaged: " + run.record.id + " is out of order");
    }
    for (uint64_t seq = 0; seq < run.events; ++seq) {
      std::string event = ReadLine();
      CheckJson(event);
      if (MemberText(event, "seq") != std::to_string(seq)) {
        Fail("it is damaged: the events of " + run.record.id + " are out of order");
      }
      EventRecord::Of(std::move(event));
    }
    run.end = lines_.tellg();
    if (run.is_own) own_runs_.insert(run.record.id);
    if ((steps += run.steps.size()) > kMostSteps) Fail("more than 200,000 steps have checkpoints");
    if (run.record.status == "running" && ++running > kMostRunning) {
      Fail("it has more than 1000 runs in progress");
    }
  }
  lines_.clear();
}

std::string StagedChats::ReadLine() {
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(kLongestLine);
  lines_.getline(buffer_.get(), kLongestLine);
  if (!lines_.good()) Fail("it is damaged: a line of its chats is missing, or longer than 64 MiB");
  return {buffer_.get(), static_cast<size_t>(lines_.gcount() - 1)};
}

void StagedChats::ChooseIds() {
  for (Run& run : runs_) by_chat_[run.record.chat].push_back(&run);
  store_.database().Transact(Database::Commit::kWritten, [&] {
    for (const auto& [chat, runs] : by_chat_) {
      const bool is_same = IsSameChat(chat, runs);
      chat_ids_[chat] = is_same ? chat : NewChatId();
      last_runs_[chat_ids_[chat]] = store_.LastRunOf(chat_ids_[chat], TenantOf(sandbox_));
      for (Run* run : runs) {
        std::string& id = run_ids_[run->record.id] = run->record.id;
        if (run->known_events > 0) continue;
        if (staged_.IsTaken(id)) id = NewRunId();
        staged_.Add(id);
      }
    }
  });
}

// Returns whether the archive's chat begins with all that the node has of that chat. While a
// sandbox of this node takes part in the chat, the archive may refer to the chat but not add to it.
bool StagedChats::IsSameChat(const std::string& chat, const std::vector<Run*>& runs) {
  std::vector<RunRecord> known = store_.Runs({.chat = chat, .tenant = TenantOf(sandbox_)});
  if (known.size() > runs.size()) return false;
  std::ranges::reverse(known);
  const bool is_in_use = std::ranges::any_of(
      known, [this](auto& record) { return sandboxes_.FindById(record.sandbox_id) != nullptr; });
  if (is_in_use && known.size() < runs.size()) return false;
  std::vector<std::pair<uint64_t, std::streamoff>> rests;
  for (size_t i = 0; i < known.size(); ++i) {
    const Run& run = *runs[i];
    const uint64_t count = store_.EventCount(known[i].id);
    if (known[i].id != run.record.id || known[i].status == "running" || count == 0 ||
        count > run.events || (is_in_use && (run.is_own || count < run.events))) {
      return false;
    }
    lines_.seekg(run.first_event);
    for (uint64_t seq = 1; seq < count; ++seq) lines_.ignore(kLongestLine, '\n');
    const std::string theirs = ReadLine(),
                      ours = store_.Events(known[i].id, count - 1, count).at(0);
    late_bytes_ += run.end - rests.emplace_back(count, lines_.tellg()).second;
    if (MemberText(theirs, "time") != MemberText(ours, "time") || late_bytes_ > kMostLateBytes)
      return false;
  }
  for (size_t i = 0; i < rests.size(); ++i) {
    std::tie(runs[i]->known_events, runs[i]->first_event) = rests[i];
  }
  return true;
}

uint64_t StagedChats::CopySomeEvents(const Run& run, uint64_t from) {
  std::vector<EventRecord> events;
  for (size_t bytes = 0; from + events.size() < run.events && bytes < kBytesStagedAtOnce;) {
    bytes += events.emplace_back(EventRecord::Of(Renamed(ReadLine(), run))).json.size();
  }
  store_.AppendEvents(IdOf(run.record.id), from, events);
  return from + events.size();
}

std::string StagedChats::Renamed(std::string event, const Run& run) const {
  ReplaceMember(event, "run", EncodeJsonString(IdOf(run.record.id)));
  ReplaceMember(event, "chat", EncodeJsonString(chat_ids_.at(run.record.chat)));
  ReplaceMember(event, "sandbox", EncodeJsonString(WithoutTenant(SandboxOf(run))));
  for (const char* key : {"parent", "child", "from", "earlier_run"}) {
    const std::string_view quoted = MemberText(event, key);
    if (!quoted.starts_with('"')) continue;
    const std::string id = IdOf(std::string(quoted.substr(1, quoted.size() - 2)));
    if (!id.empty()) ReplaceMember(event, key, EncodeJsonString(id));
  }
  return event;
}

// Empty for a run that the archive lacks.
std::string StagedChats::IdOf(const std::string& run) const {
  const auto found = run_ids_.find(run);
  return found == run_ids_.end() ? "" : found->second;
}

std::string StagedChats::IdOfOwnRun(const std::string& run) const {
  return own_runs_.contains(run) ? IdOf(run) : "";
}

std::string StagedChats::SandboxOf(const Run& run) const {
  return run.is_own ? sandbox_ : WithTenant(run.record.sandbox_name, TenantOf(sandbox_));
}

void StagedChats::Record(const Sandbox& made, const StagedCheckpoints& checkpoints) {
  for (const auto& [chat, last] : last_runs_) {
    live_runs_.RequireFreeChat(TenantOf(sandbox_), chat);
    if (store_.LastRunOf(chat, TenantOf(sandbox_)) == last) continue;
    Fail("chat " + Quoted(chat) + " has changed during the import. Try again.");
  }
  for (const Run& run : runs_) {
    const RunRecord& given = run.record;
    const std::string id = IdOf(given.id), chat = chat_ids_.at(given.chat);
    if (run.known_events == 0) {
      store_.AddRun(
          {id, chat, "", SandboxOf(run), given.request, IdOf(given.parent), IdOf(given.follows)});
      staged_.Complete(id);
    } else {
      lines_.seekg(run.first_event);
      for (uint64_t at = run.known_events; at < run.events;) at = CopySomeEvents(run, at);
    }
    if (run.is_own) {
      store_.MoveRun(id, made.id(), sandbox_, made.memory_scope());
      store_.checkpoints().ForgetSteps(id);
      for (const archive::ListedStep& each : run.steps) {
        store_.checkpoints().NoteStep(
            id, each.step,
            {checkpoints.DiskOf(each.ended_with), checkpoints.DiskOf(each.went_on_from)});
      }
    }
    if (run.known_events > 0 && run.known_events == run.events) continue;
    store_.SetRunStatus(id, given.status, given.started_at, given.finished_at);
    if (given.status != "running") continue;
    live_runs_.OpenEvents(id, chat, SandboxOf(run))
        ->Finish("interrupted", "", "its sandbox was exported during the run");
  }
}

std::map<std::string, std::string> StagedChats::RenamedChats() const {
  std::map<std::string, std::string> renamed = chat_ids_;
  std::erase_if(renamed, [this](const auto& ids) {
    return ids.first == ids.second || !by_chat_.at(ids.first).front()->record.parent.empty();
  });
  return renamed;
}

}  // namespace splox

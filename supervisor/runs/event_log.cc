#include "supervisor/runs/event_log.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/errors.h"
#include "base/json_text.h"
#include "rpc/run_event.h"
#include "rpc/sink_writer.h"

namespace splox {
namespace {

constexpr size_t kMostShownWaiting = 4096, kMostShownBytesWaiting = 1 << 20;
constexpr uint64_t kEventsAtOnce = 16;
constexpr size_t kMostHeldEvents = 64;

std::string RedactEvent(const Secrets& secrets, std::string event) {
  if (secrets.empty()) return event;
  std::string redacted = secrets.RedactJson(event, JsonPlace::kRecord);
  // A provider refuses reasoning that differs from what it signed, and so every later turn.
  if (redacted != event && MemberText(redacted, "replay") != MemberText(event, "replay")) {
    ReplaceMember(redacted, "replay", "null");
  }
  return redacted;
}

// Two checkpoints share their disk if nothing was written between them. A completed run has a
// checkpoint before each of its rounds.
bool HasLeftDiskAlone(const std::vector<StepRecord>& steps, uint64_t rounds) {
  return !steps.empty() && steps.size() >= rounds && std::ranges::all_of(steps, [&](auto& step) {
    return !step.ended_with.empty() && step.ended_with == steps[0].ended_with;
  });
}

bool IsReplyEvent(std::string_view event) {
  return rpc::EventView(event).role() == rpc::MessageRole::kAssistant;
}

}  // namespace

EventLog::EventLog(Store& store, NodeEvents& node_events, const Secrets& secrets, std::string run,
                   std::string chat, std::string sandbox)
    : store_(store),
      node_events_(node_events),
      secrets_(secrets),
      sandbox_(std::move(sandbox)),
      run_(std::move(run)),
      chat_(std::move(chat)),
      count_(store_.EventCount(run_)) {
  if (count_ == 0) iterations_ = 0;
}

void EventLog::Append(std::vector<std::string> events) {
  if (!finished_) return Write(std::move(events), "");
  // A reply that comes too late to be stored has still been paid for.
  for (const std::string& event : events) {
    const rpc::EventView view(event);
    if (payer && rpc::CountsUsage(view.type())) store_.spending().Charge(*payer, view.usage_json());
  }
  Fail("run " + run_ + " has ended");
}

void EventLog::AppendWithNext(std::string event) {
  if (finished_) return;
  held_.push_back(std::move(event));
  if (held_.size() >= kMostHeldEvents) Write({}, "");
}

void EventLog::Show(std::string event) {
  if (followers_.empty()) return;
  event = WithMember(RedactEvent(secrets_, std::move(event)), "run", EncodeJsonString(run_));
  for (Follower& follower : followers_) {
    if (follower.shown.size() >= kMostShownWaiting ||
        follower.shown_bytes >= kMostShownBytesWaiting)
      continue;
    follower.shown.emplace_back(count_, event);
    follower.shown_bytes += event.size();
  }
  Wake();
}

void EventLog::Finish(const std::string& status, const std::string& text, const std::string& error,
                      const std::string& error_kind) {
  if (std::exchange(finished_, true)) return;
  Wake();  // Followers must wake up even if the store refuses the event.
  node_events_.Add(sandbox_, rpc::EncodeEvent(rpc::EventType::kRunFinished,
                                              {{"run", EncodeJsonString(run_)},
                                               {"status", EncodeJsonString(status)}}));
  if (!iterations_) iterations_ = std::ranges::count_if(store_.RunMessages(run_), IsReplyEvent);
  const rpc::RunSpending spent = store_.spending().OfRun(run_);
  std::string failure = ObjectText({{"message", EncodeJsonString(error)}});
  if (!error_kind.empty())
    failure = WithMember(std::move(failure), "kind", EncodeJsonString(error_kind));
  std::string finished =
      rpc::EncodeEvent(rpc::EventType::kRunFinished, {{"chat", EncodeJsonString(chat_)},
                                                      {"status", EncodeJsonString(status)},
                                                      {"text", EncodeJsonString(text)},
                                                      {"iterations", std::to_string(*iterations_)},
                                                      {"usage", spent.own.ToJsonText()},
                                                      {"total_usage", spent.total.ToJsonText()},
                                                      {"error", error.empty() ? "null" : failure}});
  if (status == "completed" && *iterations_ > 1 &&
      HasLeftDiskAlone(store_.checkpoints().Steps(run_), *iterations_)) {
    finished = WithMember(std::move(finished), "changed", "false");
  }
  Write({std::move(finished)}, status);
}

void EventLog::Write(std::vector<std::string> events, const std::string& status) {
  events.insert(events.begin(), std::move_iterator(held_.begin()), std::move_iterator(held_.end()));
  held_.clear();
  std::vector<EventRecord> records;
  for (std::string& event : events) {
    event = WithMember(RedactEvent(secrets_, std::move(event)), "run", EncodeJsonString(run_));
    event = WithMember(std::move(event), "seq", std::to_string(count_ + records.size()));
    event = WithMember(std::move(event), "time", std::to_string(NowMilliseconds()));
    records.push_back(EventRecord::Of(std::move(event)));
  }
  store_.AppendEvents(run_, count_, records, status, payer ? &*payer : nullptr);
  count_ += records.size();
  for (const auto& [name, json] : records) {
    const rpc::EventType type = rpc::EventTypeNamed(name);
    if (iterations_ && type == rpc::EventType::kMessage) *iterations_ += IsReplyEvent(json);
    if (payer && type == rpc::EventType::kRunAgent)
      payer->agent = ParseJson(json).value("agent", "");
  }
  Wake();
}

void EventLog::NoteCopied(uint64_t count) {
  copied_ = count;
  while (!awaiting_copy_.empty() && awaiting_copy_.begin()->first <= count) {
    awaiting_copy_.extract(awaiting_copy_.begin()).mapped()->fulfill();
  }
}

kj::Promise<void> EventLog::WhenCopied() {
  if (is_copied()) return kj::READY_NOW;
  auto copied = kj::newPromiseAndFulfiller<void>();
  awaiting_copy_.emplace(count_, kj::mv(copied.fulfiller));
  return kj::mv(copied.promise);
}

void EventLog::Wake() {
  for (Follower& follower : followers_) {
    if (follower.wake.get() != nullptr) follower.wake->fulfill();
  }
}

Task<void> EventLog::Follow(uint64_t from, rpc::EventSink::Client sink, bool wait) {
  const auto follower = followers_.emplace(followers_.end());
  KJ_DEFER(followers_.erase(follower));
  rpc::SinkWriter writer;
  for (uint64_t position = from;;) {
    const std::vector<std::string> events = TakeNext(*follower, position);
    for (const std::string& event : events) co_await writer.Send(sink, event);
    if (!events.empty()) continue;
    if (finished_ || !wait) break;
    auto woken = kj::newPromiseAndFulfiller<void>();
    follower->wake = kj::mv(woken.fulfiller);
    co_await woken.promise;
  }
  co_await writer.WhenAllTaken();
}

std::vector<std::string> EventLog::TakeNext(Follower& follower, uint64_t& position) {
  auto& shown = follower.shown;
  const uint64_t stored = shown.empty() ? count_ : shown.front().first;
  if (position < stored) {
    const uint64_t from = std::exchange(position, std::min(stored, position + kEventsAtOnce));
    return store_.Events(run_, from, position);
  }
  if (shown.empty()) return {};
  std::vector<std::string> next{std::move(shown.front().second)};
  shown.pop_front();
  follower.shown_bytes -= next[0].size();
  return next;
}

}  // namespace splox

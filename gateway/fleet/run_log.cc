#include "gateway/fleet/run_log.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "rpc/run_event.h"
#include "rpc/sink_writer.h"
#include "rpc/spending.h"

namespace splox::gateway::fleet {
namespace {

constexpr std::chrono::seconds kPollTime(1);  // The notice of a new record may be lost.

// Extracts events from records. A record holds one event on each line, and a long batch continues
// in the next record.
class EventLines {
 public:
  std::vector<std::string> Take(const Record& record) {
    if (Member(record.head, "continues") != true) rest_.clear();
    if (record["state"] != "queued") rest_ += record.body;
    std::vector<std::string> lines;
    size_t start = 0;
    for (size_t end; (end = rest_.find('\n', start)) != std::string::npos; start = end + 1)
      lines.push_back(rest_.substr(start, end - start));
    rest_.erase(0, start);
    return lines;
  }

 private:
  std::string rest_;
};

Json Totals(const std::vector<std::string>& events) {
  uint64_t iterations = 0;
  rpc::RunSpending spent;
  for (const std::string& event : events) {
    iterations += rpc::EventView(event).role() == rpc::MessageRole::kAssistant;
    spent.Add(event);
  }
  return {{"iterations", iterations},
          {"usage", exact::ParseJson(spent.own.ToJsonText())},
          {"total_usage", exact::ParseJson(spent.total.ToJsonText())}};
}

struct Follower {
  asio::awaitable<void> Send(const std::string& event) {
    co_await rpc::Await(writer.Send(sink, event));
  }

  rpc::EventSink::Client sink;
  rpc::SinkWriter writer;
};

// Passes on the unstored events that follow the record `seq`, until a later record may exist.
asio::awaitable<void> RelayNews(Inbox& news, uint64_t seq, Follower& follower) {
  for (;;) {
    const std::optional<Message> message = co_await news.Next(In(kPollTime));
    if (!message) co_return;
    const Record shown = Record::Parse(message->data);
    if (Member(shown.head, "after") > seq) co_return;
    if (Member(shown.head, "after") != seq) continue;
    for (const std::string& event : EventLines().Take(shown)) co_await follower.Send(event);
  }
}

}  // namespace

Job Job::Of(const Record& record) {
  const size_t split = std::min(record.head.value("request_bytes", size_t{0}), record.body.size());
  return {record["chat"],
          record["follows"],
          record["sandbox"],
          record["image"],
          record.body.substr(0, split),
          record.body.substr(split)};
}

Record Job::Queued(const std::string& home, uint64_t next, int64_t time) const {
  return {{{"state", "queued"},
           {"node", home},
           {"next", next},
           {"time", time},
           {"chat", chat},
           {"follows", follows},
           {"sandbox", sandbox},
           {"image", image},
           {"request_bytes", request.size()}},
          request + spec};
}

std::string RunLog::NewsSubject() const { return Topic{"", "splox.news."}.Subject(run_); }

asio::awaitable<bool> RunLog::Refresh() {
  tail_ = co_await streams_.Last(kRuns, run_);
  co_return tail_.seq != 0;
}

asio::awaitable<void> RunLog::Require() {
  const bool exists = co_await Refresh();
  if (!exists) throw std::runtime_error("there is no run \"" + run_ + "\" in the fleet.");
}

asio::awaitable<bool> RunLog::Append(Record record) {
  record.seq = co_await streams_.Append(kRuns, run_, record, tail_.seq);
  if (record.seq == 0) co_return false;
  tail_ = std::move(record);
  Show({});
  co_return true;
}

void RunLog::Show(const std::vector<std::string>& events) {
  Record news{{{"after", tail_.seq}}};
  for (const std::string& event : events) news.body += event + "\n";
  kj::runCatchingExceptions([&] { streams_.bus().Publish(NewsSubject(), news.Text()); });
}

asio::awaitable<bool> RunLog::AppendEvents(std::string node, std::vector<std::string> events) {
  const Json before{
      {"state", "running"}, {"node", node}, {"next", this->events()}, {"time", time()}};
  Json after = before;
  std::string lines;
  for (std::string& text : events) {
    std::ranges::replace(text, '\n', ' ');
    lines += text + "\n";
    const Json event = exact::ParseJsonOrNull(text);
    if (!Member(event, "seq").is_number()) continue;
    after.update({{"next", event["seq"].get<uint64_t>() + 1}, {"time", Member(event, "time")}});
    if (rpc::EventTypeNamed(TextMember(event, "type")) == rpc::EventType::kRunFinished)
      after.update({{"state", "finished"}, {"status", event["status"]}});
  }
  for (size_t at = 0; at < lines.size(); at += kMostRecordBytes) {
    Record piece{at + kMostRecordBytes < lines.size() ? before : after,
                 lines.substr(at, kMostRecordBytes)};
    if (at > 0) piece.head["continues"] = true;
    piece.head["id"] = RandomId(8);
    for (bool is_stored = false; !is_stored;) {
      try {
        is_stored = co_await Append(piece);
        if (!is_stored) co_return false;
      } catch (const Unanswered& trouble) {
        log::Warning("fleet: the events of ", run_, " wait: ", trouble.what());
      }
    }
  }
  co_return true;
}

asio::awaitable<bool> RunLog::End(std::string status, std::string error) {
  const Job job = co_await ReadJob();
  const std::vector<std::string> earlier = co_await ReadEvents();
  std::vector<Json> ending;
  if (Is("queued"))
    ending.push_back({{"type", rpc::NameOf(rpc::EventType::kRunStarted)},
                      {"chat", job.chat},
                      {"node", nullptr},
                      {"resumed", !earlier.empty()}});
  ending.push_back({{"type", rpc::NameOf(rpc::EventType::kRunFinished)},
                    {"chat", job.chat},
                    {"status", status},
                    {"text", ""}});
  ending.back().update(Totals(earlier));
  ending.back()["error"] = error.empty() ? Json() : Json{{"message", error}};
  std::vector<std::string> events;
  for (Json& event : ending) {
    event.update(
        {{"run", run_}, {"seq", earlier.size() + events.size()}, {"time", NowMilliseconds()}});
    events.push_back(DumpJson(event));
  }
  co_return co_await AppendEvents(tail_["node"], std::move(events));
}

asio::awaitable<Job> RunLog::ReadJob() {
  if (Is("queued")) co_return Job::Of(tail_);
  const Record first = co_await streams_.After(kRuns, run_, 0);
  if (first["state"] != "queued")
    throw std::runtime_error("the start of " + run_ + " is older than the fleet keeps.");
  co_return Job::Of(first);
}

asio::awaitable<std::vector<std::string>> RunLog::ReadEvents() {
  std::vector<std::string> events;
  EventLines lines;
  for (uint64_t seq = 0; seq < tail_.seq;) {
    const Record record = co_await streams_.After(kRuns, run_, seq);
    if (record.seq == 0) break;
    seq = record.seq;
    for (std::string& text : lines.Take(record)) {
      if (Member(exact::ParseJsonOrNull(text), "seq").is_number())
        events.push_back(std::move(text));
    }
  }
  co_return events;
}

asio::awaitable<void> RunLog::Follow(uint64_t from, rpc::EventSink::Client sink, bool wait) {
  Inbox news(streams_.bus(), Inbox::For::kDeliveries, NewsSubject());
  co_await Require();
  Follower follower{kj::mv(sink), {}};
  EventLines lines;
  for (Record last;;) {
    Record record;
    try {
      record = co_await streams_.After(kRuns, run_, last.seq);
    } catch (const Unanswered&) {
      if (!wait) throw;
      continue;
    }
    if (record.seq == 0) {
      if (!wait) break;
      co_await RelayNews(news, last.seq, follower);
      continue;
    }
    const bool is_past = record.seq <= tail_.seq;
    for (const std::string& text : lines.Take(record)) {
      const Json seq = Member(exact::ParseJsonOrNull(text), "seq");
      if (seq.is_number() ? seq < from : is_past) continue;
      co_await follower.Send(text);
    }
    if (record["state"] == "finished" && record.seq >= tail_.seq) break;
    last = std::move(record);
  }
  co_await rpc::Await(follower.writer.WhenAllTaken());
}

}  // namespace splox::gateway::fleet

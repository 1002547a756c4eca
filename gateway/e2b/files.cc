#include "gateway/e2b/files.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/random.h"
#include "gateway/e2b/file_call.h"

namespace splox::gateway::e2b {
namespace {

using FileKind = rpc::FileRequest::Kind;

constexpr size_t kMostListedEntries = 100'000, kMostWatchers = 64;
constexpr std::chrono::seconds kWatchHeartbeat(15);

std::shared_ptr<FileCall> Prepare(const ConnectCall& call, FileKind kind,
                                  const char* key = "path") {
  return std::make_shared<FileCall>(*call.box, call.user, kind, OptionalText(call.request, key));
}

asio::awaitable<Json> AnswerWithEntry(ConnectCall& call, FileKind kind) {
  const char* key = kind == FileKind::MOVE ? "source" : "path";
  // An empty path would mean the home directory.
  if (kind != FileKind::EXAMINE && OptionalText(call.request, key).empty())
    throw HttpError(400, "name a path.");
  const auto file = Prepare(call, kind, key);
  file->request().setDestination(AsText(OptionalText(call.request, "destination")));
  const Json entry = co_await file->Start().First(call.exchange);
  co_return entry.empty() ? entry : Json{{"entry", DescribeEntry(entry)}};
}

asio::awaitable<Json> ListDirectory(ConnectCall& call) {
  const auto file = Prepare(call, FileKind::LIST);
  file->request().setDepth(static_cast<uint32_t>(OptionalNumber(call.request, "depth", 1)));
  co_await file->Start().First(call.exchange);
  std::string entries;
  for (size_t count = 0;; ++count) {
    const Json entry = co_await file->Next(call.exchange);
    if (entry.is_null()) break;
    if (count == kMostListedEntries || entries.size() > kMostListedEntries << 10) {
      throw HttpError(400, "there are more than 100,000 entries. Ask for less depth.");
    }
    const std::string described = DumpJson(DescribeEntry(entry));
    call.exchange.Hold(described.size());
    entries.append(count == 0 ? "" : ",").append(described);
  }
  co_return Json{{"entries", exact::Verbatim("[" + entries + "]")}};
}

}  // namespace

class Watcher {
 public:
  explicit Watcher(const ConnectCall& call)
      : file_(*call.box, call.user, FileKind::WATCH, OptionalText(call.request, "path")),
        with_entries_(Member(call.request, "includeEntry") == true) {
    file_.request().setDepth(Member(call.request, "recursive") == true ? 1 : 0);
  }

  asio::awaitable<void> Start(Exchange& exchange) {
    const Json top = co_await file_.Start().First(exchange);
    top_ = TextMember(top, "path");
    if (!top_.ends_with('/')) top_ += '/';
  }

  Feed& feed() { return file_.feed(); }

  Json TakeEvents() {
    file_.TakeFromFeed();
    Json events = Json::array();
    for (Json line; !(line = file_.TakeLine()).is_null();) {
      const std::string type = Uppercase(TextMember(line, "event"));
      events.push_back(
          {{"name", TextMember(line, "path").substr(top_.size())}, {"type", "EVENT_TYPE_" + type}});
      if (with_entries_ && line.contains("type")) events.back()["entry"] = DescribeEntry(line);
    }
    return events;
  }

 private:
  FileCall file_;
  const bool with_entries_;
  std::string top_;
};

namespace {

asio::awaitable<Json> WatchAsStream(ConnectCall& call) {
  const std::chrono::milliseconds allowed(static_cast<int64_t>(call.timeout_seconds * 1000));
  const rpc::Deadline end = allowed.count() > 0 ? In(allowed) : rpc::Deadline::max();
  Watcher watcher(call);
  co_await watcher.Start(call.exchange);
  std::string frames = Frame({{"start", Json::object()}});
  for (;;) {
    for (const Json& event : watcher.TakeEvents()) frames += Frame({{"filesystem", event}});
    if (frames.empty()) frames = Frame({{"keepalive", Json::object()}});
    if (watcher.feed().is_over()) break;
    co_await call.exchange.Send(frames);
    frames.clear();
    co_await call.exchange.AwaitUntil(watcher.feed().WhenReady(),
                                      std::min(end, In(kWatchHeartbeat)));
    if (std::chrono::steady_clock::now() >= end) throw HttpError(504, "the watch has timed out");
  }
  co_await call.exchange.Send(frames + LastFrame(), true);
  co_return nullptr;
}

// For the SDK that polls for changes.
asio::awaitable<Json> CreateWatcher(ConnectCall& call) {
  if (call.box->watchers.size() >= kMostWatchers)
    throw HttpError(400, "a sandbox has at most 64 watchers.");
  const auto watcher = std::make_shared<Watcher>(call);
  co_await watcher->Start(call.exchange);
  co_return Json{{"watcherId", call.box->watchers.emplace(RandomId(8), watcher).first->first}};
}

}  // namespace

asio::awaitable<Json> AnswerFileCall(ConnectCall& call) {
  const std::string& method = call.method;
  if (method == "Stat") co_return co_await AnswerWithEntry(call, FileKind::EXAMINE);
  if (method == "MakeDir") co_return co_await AnswerWithEntry(call, FileKind::MAKE_DIRECTORY);
  if (method == "Move") co_return co_await AnswerWithEntry(call, FileKind::MOVE);
  if (method == "Remove") co_return co_await AnswerWithEntry(call, FileKind::REMOVE);
  if (method == "ListDir") co_return co_await ListDirectory(call);
  if (method == "WatchDir") co_return co_await WatchAsStream(call);
  if (method == "CreateWatcher") co_return co_await CreateWatcher(call);
  if (method != "GetWatcherEvents" && method != "RemoveWatcher")
    throw HttpError(501, "this node has no such call for files.");
  const auto watcher = call.box->watchers.find(OptionalText(call.request, "watcherId"));
  if (watcher == call.box->watchers.end()) throw HttpError(404, "there is no such watcher.");
  if (method == "GetWatcherEvents") co_return Json{{"events", watcher->second->TakeEvents()}};
  call.box->watchers.erase(watcher);
  co_return Json::object();
}

}  // namespace splox::gateway::e2b

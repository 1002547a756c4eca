// Each route is one call of the RPC, whose results it sends in Cap'n Proto's JSON form.
#include <capnp/compat/json.h>

#include "gateway/console/console.h"
#include "rpc/wire.h"

namespace splox::gateway::console {
namespace {

constexpr uint32_t kListedRuns = 200;
constexpr size_t kLargestShownDiff = 32 << 20;

class DataAsText final : public capnp::JsonCodec::Handler<capnp::Data> {
  void encode(const capnp::JsonCodec&, capnp::Data::Reader bytes,
              capnp::JsonValue::Builder out) const override {
    const std::string text = exact::ParseJson(DumpJson(std::string(bytes.begin(), bytes.end())));
    out.setString(AsText(text));
  }
  capnp::Orphan<capnp::Data> decode(const capnp::JsonCodec&, capnp::JsonValue::Reader,
                                    capnp::Orphanage) const override {
    return {};
  }
};

std::string Encode(capnp::DynamicStruct::Reader value) {
  DataAsText data;
  capnp::JsonCodec codec;
  codec.addTypeHandler(data);
  return codec.encode(value, value.getSchema()).cStr();
}

template <typename Request>
kj::Promise<std::string> Ask(Request request) {
  return request.send().then([](auto&& results) {
    return Encode(capnp::toDynamic(typename kj::Decay<decltype(results)>::Reads::Reader(results)));
  });
}

class ChangeCollector final : public rpc::ChangeSink::Server {
 public:
  explicit ChangeCollector(std::shared_ptr<std::string> list) : list_(std::move(list)) {}

 private:
  kj::Promise<void> take(TakeContext context) override {
    for (const auto change : context.getParams().getChanges()) {
      list_->append(list_->empty() ? "" : ",").append(Encode(capnp::toDynamic(change)));
    }
    if (list_->size() > kLargestShownDiff) {
      return kj::Exception(kj::Exception::Type::FAILED, "", 0,
                           kj::str("the diff is over 32 MiB. See it with `splox-node runs diff`."));
    }
    return kj::READY_NOW;
  }

  const std::shared_ptr<std::string> list_;
};

class EventLines final : public rpc::EventSink::Server {
 public:
  explicit EventLines(std::shared_ptr<Feed> feed) : feed_(std::move(feed)) {}

 private:
  kj::Promise<void> event(EventContext context) override {
    std::string line = FromWire(context.getParams().getJson());
    std::ranges::replace(line, '\n', ' ');
    return feed_->Push(line + "\n");
  }

  const std::shared_ptr<Feed> feed_;
};

struct ApiCall {
  rpc::Sandbox::Client Sandbox() const { return key.GetSandbox(exchange.parts[0]); }

  rpc::Run::Client Run() const { return WithId(key.node.getRunRequest()).send().getRun(); }

  template <typename Request>
  Request WithId(Request request) const {
    request.setId(AsText(exchange.parts[0]));
    return request;
  }

  Exchange& exchange;
  Key& key;
  Json body;
};

kj::Promise<std::string> ListSandboxes(const ApiCall& call) {
  auto request = call.key.node.listSandboxesRequest();
  request.setWithUsage(true);
  return request.send().then([](auto listed) {
    capnp::MallocMessageBuilder message;
    message.setRoot(rpc::Node::ListSandboxesResults::Reader(listed));
    auto shown = message.getRoot<rpc::Node::ListSandboxesResults>();
    for (auto info : shown.getSandboxes()) {
      info.disownNote();
      info.getSpec().disownEnv();
    }
    return Encode(capnp::toDynamic(shown.asReader()));
  });
}

kj::Promise<std::string> ListRuns(const ApiCall& call) {
  auto request = call.key.node.listRunsRequest();
  request.setSandbox(AsText(call.exchange.Query("sandbox")));
  request.setLimit(kListedRuns);
  request.setWithActive(true);
  return Ask(kj::mv(request));
}

kj::Promise<std::string> SumUsage(const ApiCall& call) {
  auto request = call.key.node.usageRequest();
  request.setSince(strtoll(call.exchange.Query("since").c_str(), nullptr, 10));
  request.setBy(AsText(call.exchange.Query("by")));
  return Ask(kj::mv(request));
}

kj::Promise<std::string> Diff(const ApiCall& call) {
  const auto list = std::make_shared<std::string>();
  const std::string step = call.exchange.Query("step");
  auto request = call.WithId(call.key.node.diffRunRequest());
  if (!step.empty()) request.setStep(strtoll(step.c_str(), nullptr, 10));
  request.initQuery().setPatches(true);
  request.setSink(kj::heap<ChangeCollector>(list));
  return request.send().then([list](auto&&) { return "[" + *list + "]"; });
}

kj::Promise<std::string> Decide(const ApiCall& call) {
  auto request = call.Run().decideRequest();
  request.setApproval(AsText(OptionalText(call.body, "approval")));
  request.setApprove(Member(call.body, "approve") == true);
  request.setReason(AsText(OptionalText(call.body, "reason")));
  return Ask(kj::mv(request));
}

kj::Promise<std::string> SendMessage(const ApiCall& call) {
  auto request = call.Run().sendRequest();
  request.setMessage(AsText(OptionalText(call.body, "message")));
  return Ask(kj::mv(request));
}

kj::Promise<std::string> Rewind(const ApiCall& call) {
  if (!call.body.contains("step")) throw HttpError(400, "a rewind needs a step.");
  auto request = call.WithId(call.key.node.rewindRunRequest());
  request.setStep(static_cast<uint64_t>(OptionalNumber(call.body, "step")));
  request.setFork(AsText(OptionalText(call.body, "fork")));
  return Ask(kj::mv(request));
}

template <typename Request>
kj::Promise<std::string> Do(Request request) {
  return request.send().then([](auto&&) { return std::string("{}"); });
}

kj::Promise<std::string> Fork(const ApiCall& call) {
  auto request = call.Sandbox().forkRequest();
  request.setName(AsText(OptionalText(call.body, "name")));
  return Do(kj::mv(request));
}

kj::Promise<std::string> Restore(const ApiCall& call) {
  auto request = call.Sandbox().restoreRequest();
  request.setLabel(AsText(OptionalText(call.body, "label")));
  return Ask(kj::mv(request));
}

constexpr struct {
  const char* route;
  kj::Promise<std::string> (*answer)(const ApiCall&);
} kApiRoutes[] = {
    {"GET /api/status", [](const ApiCall& call) { return Ask(call.key.node.statusRequest()); }},
    {"GET /api/sandboxes", ListSandboxes},
    {"GET /api/sandboxes/*/checkpoints",
     [](const ApiCall& call) { return Ask(call.Sandbox().listCheckpointsRequest()); }},
    {"GET /api/sandboxes/*/ports",
     [](const ApiCall& call) { return Ask(call.Sandbox().listSharesRequest()); }},
    {"POST /api/sandboxes/*/start",
     [](const ApiCall& call) { return Do(call.Sandbox().startRequest()); }},
    {"POST /api/sandboxes/*/stop",
     [](const ApiCall& call) { return Do(call.Sandbox().stopRequest()); }},
    {"POST /api/sandboxes/*/resume",
     [](const ApiCall& call) { return Do(call.Sandbox().resumeRequest()); }},
    {"POST /api/sandboxes/*/fork", Fork},
    {"POST /api/sandboxes/*/restore", Restore},
    {"GET /api/usage", SumUsage},
    {"GET /api/runs", ListRuns},
    {"GET /api/runs/*", [](const ApiCall& call) { return Ask(call.Run().inspectRequest()); }},
    {"GET /api/runs/*/diff", Diff},
    {"POST /api/runs/*/cancel", [](const ApiCall& call) { return Do(call.Run().cancelRequest()); }},
    {"POST /api/runs/*/decide", Decide},
    {"POST /api/runs/*/send", SendMessage},
    {"POST /api/runs/*/rewind", Rewind},
    {"POST /api/runs/*/undo",
     [](const ApiCall& call) { return Ask(call.WithId(call.key.node.undoRewindRequest())); }},
    {"POST /api/runs/*/resume",
     [](const ApiCall& call) { return Do(call.WithId(call.key.node.resumeRunRequest())); }},
};

// A line for each event, until the run ends.
asio::awaitable<void> FollowRun(const ApiCall& call) {
  const auto feed = std::make_shared<Feed>();
  auto request = call.Run().followRequest();
  request.setFrom(strtoull(call.exchange.Query("from").c_str(), nullptr, 10));
  request.setSink(kj::heap<EventLines>(feed));
  const auto following =
      request.send()
          .then([feed](auto&&) { feed->Close(); })
          .eagerlyEvaluate([feed](kj::Exception&& failure) { feed->Close(kj::mv(failure)); });
  call.exchange.Begin("application/x-ndjson");
  co_await call.exchange.Relay(*feed, "\n");
}

}  // namespace

asio::awaitable<void> AnswerApi(Exchange& exchange, Key& key) {
  const std::string& site = exchange.Header("Sec-Fetch-Site");
  if (!site.empty() && site != "same-origin")
    throw HttpError(403, "only the console may ask this.");
  Json body = co_await exchange.ReadObject();
  const ApiCall call{exchange, key, std::move(body)};
  if (exchange.Matches("GET /api/runs/*/events")) co_return co_await FollowRun(call);
  for (const auto& [route, answer] : kApiRoutes) {
    if (!exchange.Matches(route)) continue;
    const std::string reply = co_await exchange.Await(answer(call));
    co_return co_await exchange.Reply(200, "application/json", reply);
  }
  throw HttpError(404, "the console has no such call.");
}

}  // namespace splox::gateway::console

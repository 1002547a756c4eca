#include "gateway/fleet/run_server.h"

#include "gateway/fleet/peers.h"
#include "gateway/fleet/run_log.h"
#include "gateway/fleet/structs.h"
#include "rpc/cancellation.h"
#include "rpc/spending.h"

namespace splox::gateway::fleet {
namespace {

constexpr size_t kShownMessageBytes = 200;
constexpr Duration kCancelGap(20);

void WriteApproval(const Json& parts, rpc::Approval::Builder wire) {
  wire.setId(parts.at(0).get<std::string>());
  wire.setTool(parts.at(1).get<std::string>());
  wire.setArguments(parts.at(2).get<std::string>());
  wire.setReason(parts.at(3).get<std::string>());
}

asio::awaitable<void> FollowFleetRun(RunLog log, uint64_t from, rpc::EventSink::Client sink,
                                     bool wait) {
  co_await log.Follow(from, kj::mv(sink), wait);
}

// If the run's node does not answer, it finds that the run has ended when it next writes to the
// log.
asio::awaitable<void> CancelFleetRun(Streams& streams, RunLog log) {
  for (;;) {
    co_await log.Require();
    if (log.Is("finished")) co_return;
    const Json question{{"op", "cancel"}, {"run", log.run()}};
    Json answer;
    if (log.Is("running")) answer = co_await TryNode(streams, log.tail()["node"], question);
    if (Member(answer, "has") != true) co_await log.End("cancelled", "");
    if (log.Is("finished")) co_return;
    co_await Sleep(kCancelGap);
  }
}

class FleetRunServer final : public rpc::Run::Server {
 public:
  FleetRunServer(Streams& streams, std::string id) : streams_(streams), id_(std::move(id)) {}

 private:
  kj::Promise<void> follow(FollowContext context) override {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    return rpc::Spawn(streams_.bus().io(), FollowFleetRun({streams_, id_}, params.getFrom(),
                                                          params.getSink(), params.getWait()));
  }

  kj::Promise<void> cancel(CancelContext) override {
    return rpc::Spawn(streams_.bus().io(), CancelFleetRun(streams_, {streams_, id_}));
  }

  kj::Promise<void> inspect(InspectContext context) override {
    return rpc::Spawn(streams_.bus().io(), Inspect(context));
  }
  asio::awaitable<void> Inspect(InspectContext context) {
    RunLog log(streams_, id_);
    co_await log.Require();
    const Job job = co_await log.ReadJob();
    const std::vector<std::string> events = co_await log.ReadEvents();
    rpc::RunSpending spent;
    for (const std::string& event : events) spent.Add(event);
    const Json question{{"op", "approvals"}, {"run", id_}};
    Json answer;
    if (log.Is("running")) answer = co_await TryNode(streams_, log.tail()["node"], question);
    const Json& approvals = Member(answer, "approvals");
    Unpacked<rpc::RunRequest> request(job.request);
    const std::string message =
        std::string(request.get().getMessage()).substr(0, kShownMessageBytes);
    const std::string& node = log.tail()["node"];
    auto info = context.getResults().initInfo();
    info.setId(AsText(id_));
    info.setStatus(AsText(log.Is("finished")  ? log.tail()["status"]
                          : approvals.empty() ? log.tail()["state"]
                                              : "waiting"));
    info.setSandbox((job.sandbox.empty() ? "the fleet" : job.sandbox) +
                    (node.empty() ? "" : " on " + node));
    info.setChat(AsText(job.chat));
    info.setAgent(request.get().getAgent());
    info.setMessage(exact::ParseJson(DumpJson(message)).get<std::string>());
    if (log.Is("finished")) info.setFinishedAt(log.time());
    spent.own.WriteTo(info.initUsage());
    spent.total.WriteTo(info.initTotalUsage());
    auto list = info.initApprovals(approvals.size());
    for (size_t i = 0; i < approvals.size(); ++i) WriteApproval(approvals[i], list[i]);
  }

  kj::Promise<void> decide(DecideContext context) override {
    return rpc::Spawn(streams_.bus().io(), Decide(context));
  }
  asio::awaitable<void> Decide(DecideContext context) {
    RunLog log(streams_, id_);
    co_await log.Require();
    const auto params = context.getParams();
    Record question;
    question.head = {{"op", "decide"},
                     {"run", id_},
                     {"approval", params.getApproval().cStr()},
                     {"approve", params.getApprove()},
                     {"reason", params.getReason().cStr()}};
    Json answer;
    if (log.Is("running"))
      answer = co_await AskNode(streams_, log.tail()["node"], question, streams_.lease());
    if (Member(answer, "approvals").empty())
      throw std::runtime_error(id_ + " is not in progress, so nothing waits for an approval.");
    WriteApproval(answer["approvals"].at(0), context.getResults().initDecided());
  }

  // The node that has the run stores the message, and answers once the fleet has a copy.
  kj::Promise<void> send(SendContext context) override {
    return rpc::Spawn(streams_.bus().io(), Send(context));
  }
  asio::awaitable<void> Send(SendContext context) {
    Record question;
    question.head = {{"op", "send"}, {"run", id_}};
    question.body = Pack(context.getParams());
    if (question.body.size() > kMostRecordBytes)
      throw std::runtime_error("a fleet's message and attachments have at most 512 KiB together.");
    RunLog log(streams_, id_);
    co_await log.Require();
    Json answer;
    if (log.Is("running"))
      answer = co_await AskNode(streams_, log.tail()["node"], question, streams_.lease());
    if (Member(answer, "has") == true) {
      context.getResults().setId(AsText(TextMember(answer, "id")));
      co_return;
    }
    co_await log.Require();
    if (!log.Is("finished")) {
      throw std::runtime_error(id_ +
                               " waits for a node, so the message was not sent. Send it once "
                               "the run has started.");
    }
    const Job job = co_await log.ReadJob();
    throw std::runtime_error(
        id_ + " has ended (" + log.tail()["status"] +
        "), so the message was not sent. To go on with its chat: splox-node run --fleet " +
        (job.sandbox.empty() ? "--harness-git URL" : "-s " + job.sandbox) + " --chat " + job.chat +
        " MESSAGE");
  }

  Streams& streams_;
  const std::string id_;
};

}  // namespace

rpc::Run::Client ServeFleetRun(Streams& streams, std::string id) {
  return kj::heap<FleetRunServer>(streams, std::move(id));
}

}  // namespace splox::gateway::fleet

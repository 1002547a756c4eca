#include "gateway/fleet/front.h"

#include <kj/encoding.h>

#include "base/random.h"
#include "gateway/fleet/peers.h"
#include "gateway/fleet/run_log.h"
#include "gateway/fleet/run_server.h"
#include "gateway/fleet/structs.h"
#include "gateway/fleet/syncing.h"
#include "rpc/image_name.h"

namespace splox::gateway::fleet {
namespace {

constexpr Duration kDrainPollGap(100);

std::string RunIdFor(const std::string& key) {
  if (key.empty()) return "run_" + RandomId(8);
  return "run_" + std::string(kj::encodeHex(AsText(Sha256(key)).asBytes()).cStr(), 16);
}

std::string WithNewLimits(const std::string& packed, rpc::Fleet::ResumeRunParams::Reader params) {
  capnp::MallocMessageBuilder copy;
  copy.setRoot(Unpacked<rpc::RunRequest>(packed).get());
  auto request = copy.getRoot<rpc::RunRequest>();
  if (params.getTimeoutSeconds() != 0) request.setTimeoutSeconds(params.getTimeoutSeconds());
  if (params.getMaxIterations() != 0) request.setMaxIterations(params.getMaxIterations());
  return Pack(request.asReader());
}

class FleetServer final : public rpc::Fleet::Server {
 public:
  FleetServer(Streams& streams, std::string own_name)
      : streams_(streams), own_name_(std::move(own_name)) {}

 private:
  kj::Promise<void> Spawn(asio::awaitable<void> work) {
    return rpc::Spawn(streams_.bus().io(), std::move(work));
  }

  // Makes three writes: to the run's log, to its chat, and to the queue. A repeated submit makes
  // only the writes that are missing.
  kj::Promise<void> submit(SubmitContext context) override { return Spawn(Submit(context)); }
  asio::awaitable<void> Submit(SubmitContext context) {
    const auto params = context.getParams();
    RunLog log(streams_, RunIdFor(params.getKey()));
    bool repeated = false;
    if (params.getKey().size() > 0) repeated = co_await log.Refresh();
    if (!repeated) {
      Record queued = co_await Plan(log.run(), params);
      repeated = !co_await log.Append(std::move(queued));
      if (repeated) co_await log.Require();
    }
    if (log.Is("queued")) {
      const Job job = Job::Of(log.tail());
      const bool is_last = co_await BecomeLastOfChat(log.run(), job);
      if (is_last) {
        co_await streams_.Enqueue(job.image, log.run(), log.tail().seq);
      } else {
        co_await log.End("failed",
                         "another run has just begun to answer the chat " + job.chat + ".");
      }
    }
    context.getResults().setRun(ServeFleetRun(streams_, log.run()));
    context.getResults().setId(AsText(log.run()));
    context.getResults().setRepeated(repeated);
  }

  asio::awaitable<Record> Plan(std::string run, SubmitParams::Reader params) {
    capnp::MallocMessageBuilder copy;
    copy.setRoot(params.getRequest());
    auto request = copy.getRoot<rpc::RunRequest>();
    const bool is_new_chat = request.getChat().size() == 0;
    if (is_new_chat) request.setChat("chat_" + run.substr(run.find('_') + 1));
    Job job{request.getChat().cStr(), "",
            params.getSandbox(),      params.getSpec().getImage(),
            Pack(request.asReader()), Pack(params.getSpec())};
    if (job.request.size() + job.spec.size() > kMostRecordBytes)
      throw std::runtime_error(
          "a fleet's message, attachments and spec have at most 512 KiB together.");
    if (job.image.empty()) job.image = "host";
    if (!rpc::IsImageName(job.image))
      throw std::runtime_error("\"" + job.image.substr(0, 100) + "\"" + rpc::kNoImageName);
    Record place, chat;
    if (!job.sandbox.empty()) place = co_await streams_.Last(kPlaces, job.sandbox);
    if (!place["node"].empty() && !params.getSpec().hasHarnessGit()) {
      job.spec = place.body;
    } else if (!params.getSpec().hasHarnessGit() || params.getSpec().hasMounts()) {
      throw std::runtime_error(
          "a fleet's new sandbox needs a harness from --harness-git URL, and can mount nothing.");
    }
    // The sandbox's node takes jobs from that image's queue.
    if (!place["node"].empty()) job.image = place["image"];
    if (!is_new_chat) chat = co_await streams_.Last(kChats, job.chat);
    job.follows = chat["run"];
    // If a concurrent repeat of this submit has already made the run the chat's last, that repeat
    // will write the log too.
    if (job.follows.empty() || job.follows == run) co_return job.Queued("");
    RunLog earlier(streams_, job.follows);
    const bool is_kept = co_await earlier.Refresh();
    if (is_kept && !earlier.Is("finished")) {
      throw std::runtime_error(
          "chat \"" + job.chat + "\" is being answered by " + job.follows +
          ". Wait for it to end, or cancel it: splox-node runs cancel --fleet " + job.follows);
    }
    co_return job.Queued(earlier.tail()["node"]);
  }

  asio::awaitable<bool> BecomeLastOfChat(std::string run, Job job) {
    Record own;
    own.head = {{"run", run}};
    Record chat;
    if (!job.follows.empty()) chat = co_await streams_.Last(kChats, job.chat);
    while (chat["run"] == job.follows) {
      const uint64_t seq = co_await streams_.Append(kChats, job.chat, own, chat.seq);
      if (seq != 0) co_return true;
      chat = co_await streams_.Last(kChats, job.chat);
    }
    co_return chat["run"] == run;
  }

  kj::Promise<void> getRun(GetRunContext context) override {
    context.getResults().setRun(ServeFleetRun(streams_, context.getParams().getId()));
    return kj::READY_NOW;
  }

  kj::Promise<void> resumeRun(ResumeRunContext context) override { return Spawn(Resume(context)); }
  asio::awaitable<void> Resume(ResumeRunContext context) {
    const auto params = context.getParams();
    RunLog log(streams_, params.getId());
    co_await log.Require();
    const std::string status = log.tail()[log.Is("finished") ? "status" : "state"];
    if (status != "interrupted" && status != "cancelled" && status != "failed" &&
        status != "queued" && status != "timed_out" &&
        !(status == "max_iterations" && params.getMaxIterations() > 0)) {
      throw std::runtime_error(
          log.run() + " is " + status +
          ", and only an interrupted, cancelled, timed out or failed run can be resumed.");
    }
    Job job = co_await log.ReadJob();
    job.request = WithNewLimits(job.request, params);
    const Record chat = co_await streams_.Last(kChats, job.chat);
    if (chat["run"] != log.run())
      throw std::runtime_error("the chat of " + log.run() + " has gone on with " + chat["run"] +
                               ".");
    Record queued = job.Queued(log.tail()["node"], log.events(), log.time());
    if (!log.Is("queued")) co_await log.Append(std::move(queued));
    if (!log.Is("queued"))
      throw std::runtime_error(log.run() + " has just been resumed by another client.");
    co_await streams_.Enqueue(job.image, log.run(), log.tail().seq);
    context.getResults().setRun(ServeFleetRun(streams_, log.run()));
    context.getResults().setFrom(log.events());
  }

  kj::Promise<void> status(StatusContext context) override { return Spawn(Status(context)); }
  asio::awaitable<void> Status(StatusContext context) {
    const std::vector<Record> beats = co_await streams_.LastOfEach(kNodes);
    const std::map<std::string, uint64_t> jobs = co_await streams_.Counts(kJobs);
    const bool syncs_always = co_await SyncsAlways(streams_);
    context.getResults().setSyncsAlways(syncs_always);
    auto nodes = context.getResults().initNodes(beats.size());
    for (size_t i = 0; i < beats.size(); ++i) {
      const Json& beat = beats[i].head;
      nodes[i].setName(AsText(beats[i]["name"]));
      nodes[i].setRuns(beat.at("runs"));
      nodes[i].setMaxRuns(beat.at("max_runs"));
      nodes[i].setDraining(beat.at("draining"));
      nodes[i].setRefusal(AsText(beats[i]["refusal"]));
      auto images = nodes[i].initImages(beat.at("images").size());
      for (size_t k = 0; k < images.size(); ++k)
        images.set(k, beat["images"][k].get<std::string>());
    }
    auto queues = context.getResults().initQueues(jobs.size());
    for (size_t i = 0; const auto& [image, count] : jobs) {
      queues[i].setImage(AsText(image));
      queues[i++].setRuns(count);
    }
  }

  kj::Promise<void> drain(DrainContext context) override { return Spawn(Drain(context)); }
  asio::awaitable<void> Drain(DrainContext context) {
    const auto params = context.getParams();
    const std::string node = params.getNode().size() > 0 ? params.getNode().cStr() : own_name_;
    Record question;
    question.head = {{"op", "drain"}, {"cancel", params.getCancel()}};
    Json answer = co_await AskNode(streams_, node, question, streams_.lease());
    if (params.getCancel()) co_return;
    for (question.head["op"] = "drained"; !answer.contains("moved");) {
      co_await Sleep(kDrainPollGap);
      answer = co_await AskNode(streams_, node, question, streams_.lease());
    }
    auto moves = context.getResults().initMoved(answer["moved"].size());
    for (size_t i = 0; const Json& move : answer["moved"]) {
      moves[i].setSandbox(AsText(TextMember(move, "sandbox")));
      moves[i].setTo(AsText(TextMember(move, "to")));
      moves[i++].setError(AsText(TextMember(move, "error")));
    }
  }

  Streams& streams_;
  const std::string own_name_;
};

}  // namespace

rpc::Fleet::Client ServeFleet(Streams& streams, std::string own_name) {
  return kj::heap<FleetServer>(streams, std::move(own_name));
}

}  // namespace splox::gateway::fleet

#include "gateway/fleet/worker.h"

#include "base/log.h"
#include "gateway/fleet/peers.h"
#include "gateway/fleet/structs.h"

namespace splox::gateway::fleet {
namespace {

constexpr int kBeatsInALease = 8;
constexpr Duration kPullTime(2000), kBusyDelay(250), kIdleGap(50);

}  // namespace

Worker::Worker(Bus& bus, rpc::Gateway::JoinFleetParams::Reader params)
    : streams_(bus),
      node_(params.getNode()),
      member_(params.getMember()),
      name_(params.getSettings().getName()),
      max_runs_(params.getSettings().getMaxRuns()),
      lease_seconds_(params.getSettings().getLeaseSeconds()),
      keep_seconds_(params.getSettings().getKeepSeconds()) {}

asio::awaitable<void> Worker::Join() {
  co_await streams_.Open(lease_seconds_, keep_seconds_);
  const Json ping{{"op", "ping"}};
  const Json twin = co_await TryNode(streams_, name_, ping);
  if (!twin.is_null())
    throw std::runtime_error("another node is called " + name_ +
                             ". Give each its own name in [fleet].");
  co_await SendHeartbeat();
  Background(streams_.bus().io(), Listen());
  Background(streams_.bus().io(), SendHeartbeats());
}

asio::awaitable<void> Worker::SendHeartbeat() {
  const auto status = co_await rpc::Await(node_.statusRequest().send());
  const auto listed = co_await rpc::Await(node_.listImagesRequest().send());
  refusal_ = status.getStatus().getCapacity().getRefusal();
  is_closed_ = status.getStatus().getCapacity().getDraining();
  images_.clear();
  for (const auto image : listed.getImages()) {
    if (!image.getReplaced()) images_.insert(image.getName());
  }
  Record beat;
  beat.head = {{"name", name_},         {"runs", hosted_.size()}, {"max_runs", max_runs_},
               {"draining", draining_}, {"refusal", refusal_},    {"images", images_}};
  const rpc::Deadline good_until = In(streams_.lease() * 2 / 3);
  const std::string reply = co_await streams_.bus().Request(kNodes.Subject(name_), beat.Text(),
                                                            streams_.lease() / kBeatsInALease * 2);
  if (!exact::ParseJson(reply).contains("error")) good_until_ = good_until;
  for (const std::string& image : images_) {
    if (pullers_.try_emplace(image).second) Background(streams_.bus().io(), Pull(image));
  }
}

asio::awaitable<void> Worker::SendHeartbeats() {
  for (bool was_good = true;;) {
    co_await Sleep(streams_.lease() / kBeatsInALease);
    for (const auto& entry : hosted_) Acknowledge(entry.second->ack, "+WPI");
    std::string trouble;
    try {
      co_await SendHeartbeat();
    } catch (...) {
      trouble = CurrentErrorText();
    }
    const bool is_good = In({}) < good_until_;
    if (std::exchange(was_good, is_good) != is_good) {
      log::Warning("fleet: ", is_good ? "is in touch again"
                                      : "has lost touch, and interrupts its runs: " + trouble);
    }
    for (const auto& entry : hosted_) {
      if (!is_good) entry.second->Release();
    }
  }
}

asio::awaitable<void> Worker::Pull(std::string image) {
  rpc::Wakeup room(co_await asio::this_coro::executor);
  pullers_[image] = &room;
  const Json one{{"batch", 1}, {"expires", std::chrono::nanoseconds(kPullTime).count()}};
  Inbox inbox(streams_.bus(), Inbox::For::kDeliveries);
  for (std::string queue;;) {
    try {
      std::optional<Message> message = co_await inbox.Next(In({}));
      if (!message && (!has_room() || !images_.contains(image))) {
        co_await room.Wait(In(kBusyDelay));
        continue;
      }
      if (!message) {
        if (queue.empty()) queue = co_await streams_.OpenQueue(image);
        streams_.bus().Publish(queue, DumpJson(one), inbox.subject());
        message = co_await inbox.Next(In(kPullTime + kBusyDelay));
      }
      if (message && message->status.empty()) {
        co_await Dispatch(message->data, message->reply);
        continue;
      }
      if (message && message->status == "408") continue;  // Nothing came in time.
      queue.clear();
    } catch (const Unanswered&) {  // The job, if there was one, comes again.
    } catch (...) {
      log::Warning("fleet: cannot take a job for the image ", image, ": ", CurrentErrorText());
    }
    co_await Sleep(kBusyDelay);
  }
}

asio::awaitable<bool> Worker::IsAlive(std::string node) {
  const Record beat = co_await streams_.Last(kNodes, std::move(node));
  co_return beat.seq != 0;
}

// A job stays unacknowledged while its run lasts, so NATS hands it out again if its node dies.
asio::awaitable<void> Worker::Dispatch(std::string run, std::string ack) {
  RunLog log(streams_, run);
  bool exists = !run.empty() && run.size() <= 255;
  if (exists) exists = co_await log.Refresh();
  if (!exists || log.Is("finished")) co_return Acknowledge(ack, "+ACK");
  if (log.Is("running") && !hosted_.contains(run)) co_return co_await Reclaim(log, ack);

  const std::string sandbox = log.tail()["sandbox"];
  std::string home = log.tail()["node"];
  if (!sandbox.empty()) {
    const Record place = co_await streams_.Last(kPlaces, sandbox);
    home = place["node"];
  }
  if (!home.empty() && home != name_ && !hosted_.contains(run)) {
    const Json offer{{"op", "take"}, {"run", run}, {"ack", ack}};
    const Json answer = co_await TryNode(streams_, home, offer);
    if (Member(answer, "has") == true) co_return;
    bool waits = !sandbox.empty() || Member(answer, "passes") != true;
    if (answer.is_null()) waits = !sandbox.empty() && log.events() == 0;
    if (answer.is_null() && !waits) waits = co_await IsAlive(home);
    if (waits) co_return PutBack(ack, answer.is_null() ? streams_.patience() : kBusyDelay);
  }
  if (!Take(log, ack)) PutBack(ack, home == name_ ? kBusyDelay : Duration());
}

asio::awaitable<void> Worker::Reclaim(RunLog log, std::string ack) {
  const std::string owner = log.tail()["node"];
  const Json question{{"op", "take"}, {"run", log.run()}, {"ack", ack}};
  const Json answer = co_await TryNode(streams_, owner, question);
  if (Member(answer, "has") == true) co_return;
  bool may_have_it = answer.is_null();
  if (may_have_it) may_have_it = co_await IsAlive(owner);
  if (may_have_it) co_return PutBack(ack, streams_.patience());
  const bool has_ended =
      co_await log.End("interrupted", "its node " + owner + " died, or was cut off");
  if (has_ended) co_return Acknowledge(ack, "+ACK");
  PutBack(ack, kBusyDelay);
}

bool Worker::CanHold(const RunLog& log) const {
  return !log.tail()["sandbox"].empty() || images_.contains(log.tail()["image"]);
}

// In the reply, "passes" means that this node will not take the run later either.
asio::awaitable<Json> Worker::AnswerOffer(Record question) {
  RunLog log(streams_, question["run"]);
  co_await log.Require();
  const bool passes = draining_ || is_closed_ || max_runs_ == 0 || !CanHold(log);
  const std::string sandbox = log.tail()["sandbox"];
  if (passes && !sandbox.empty() && hosted_.empty() && !is_moving_) {
    const Record place = co_await streams_.Last(kPlaces, sandbox);
    const Record none;
    if (place["node"] == name_) co_await WithdrawClaim(streams_, member_, sandbox, place.seq, none);
  }
  co_return Json{{"has", Take(log, question["ack"])}, {"passes", passes}};
}

// Returns whether this node has the run now.
bool Worker::Take(RunLog log, const std::string& ack) {
  const std::string run = log.run();
  if (const auto known = hosted_.find(run); known != hosted_.end()) {
    known->second->ack = ack;
    return true;
  }
  if (!log.Is("queued") || !has_room() || !CanHold(log)) return false;
  const auto hosting = hosted_[run] =
      std::make_shared<Hosting>(streams_, member_, name_, std::move(log), ack);
  Background(streams_.bus().io(), Host(run, hosting));
  return true;
}

asio::awaitable<void> Worker::Host(std::string run, std::shared_ptr<Hosting> hosting) {
  Hosting::Result result = Hosting::Result::kNotNow;
  try {
    result = co_await hosting->Host();
  } catch (...) {
    log::Warning("fleet: cannot record the end of ", run, ": ", CurrentErrorText());
  }
  hosted_.erase(run);
  result == Hosting::Result::kSettled ? Acknowledge(hosting->ack, "+ACK")
                                      : PutBack(hosting->ack, kBusyDelay);
  for (const auto& [image, room] : pullers_) {
    if (room != nullptr) room->Notify();
  }
}

// If the acknowledgement is lost, the job is delivered again, and its run's log says what is left
// to do.
void Worker::Acknowledge(const std::string& ack, const std::string& word) {
  if (ack.starts_with("$JS.ACK."))
    kj::runCatchingExceptions([&] { streams_.bus().Publish(ack, word); });
}

void Worker::PutBack(const std::string& ack, Duration delay) {
  Acknowledge(ack, delay == Duration()
                       ? "-NAK"
                       : "-NAK " + DumpJson({{"delay", std::chrono::nanoseconds(delay).count()}}));
}

asio::awaitable<void> Worker::Listen() {
  Inbox inbox(streams_.bus(), Inbox::For::kDeliveries, SubjectOfNode(name_));
  for (;;) {
    std::optional<Message> message = co_await inbox.Next(rpc::Deadline::max());
    if (message && !message->reply.empty())
      Background(streams_.bus().io(), Reply(std::move(*message)));
  }
}

asio::awaitable<void> Worker::Reply(Message message) {
  Json answer;
  try {
    answer = co_await Answer(Record::Parse(message.data));
  } catch (...) {
    answer = {{"error", CurrentErrorText()}};
  }
  streams_.bus().Publish(message.reply, DumpJson(answer));
}

asio::awaitable<Json> Worker::Answer(Record question) {
  const std::string op = question["op"];
  Json answer = Json::object();
  if (op == "take") {
    answer = co_await AnswerOffer(std::move(question));
  } else if (op == "cancel" || op == "decide" || op == "approvals" || op == "send") {
    answer = co_await Steer(std::move(question));
  } else if (op.starts_with("import.")) {
    if (draining_ && op == "import.begin") throw std::runtime_error("it is draining too.");
    co_await mover_.Receive(std::move(question));
  } else if (op == "drain") {
    draining_ = Member(question.head, "cancel") != true;
    if (draining_ && !std::exchange(is_moving_, true)) Background(streams_.bus().io(), Drain());
    co_await SendHeartbeat();
  } else if (op == "drained") {
    if (!draining_) throw std::runtime_error("the drain was cancelled, or its node has restarted.");
    if (!is_moving_) answer = drained_;
  }
  co_return answer;
}

asio::awaitable<Json> Worker::Steer(Record question) {
  const auto found = hosted_.find(question["run"]);
  Json answer{{"has", found != hosted_.end() && found->second->run.has_value()}};
  if (answer["has"] == false) co_return answer;
  rpc::Run::Client run = *found->second->run;
  const auto add = [&](rpc::Approval::Reader approval) {
    answer["approvals"].push_back(
        Json::array({approval.getId().cStr(), approval.getTool().cStr(),
                     approval.getArguments().cStr(), approval.getReason().cStr()}));
  };
  if (question["op"] == "cancel") {
    co_await rpc::Await(run.cancelRequest().send());
  } else if (question["op"] == "send") {
    Unpacked<rpc::Run::SendParams> given(question.body);
    auto request = run.sendRequest();
    request.setMessage(given.get().getMessage());
    request.setAttachments(given.get().getAttachments());
    const auto sent = co_await rpc::Await(request.send());
    answer["id"] = sent.getId().cStr();
  } else if (question["op"] == "approvals") {
    const auto inspected = co_await rpc::Await(run.inspectRequest().send());
    for (const auto approval : inspected.getInfo().getApprovals()) add(approval);
  } else {
    auto request = run.decideRequest();
    request.setApproval(AsText(question["approval"]));
    request.setApprove(Member(question.head, "approve") == true);
    request.setReason(AsText(question["reason"]));
    const auto decided = co_await rpc::Await(request.send());
    add(decided.getDecided());
  }
  co_return answer;
}

asio::awaitable<void> Worker::Drain() {
  while (draining_ && !hosted_.empty()) co_await Sleep(kIdleGap);
  try {
    Json moved = Json::array();
    if (draining_) moved = co_await mover_.MoveAll();
    drained_ = {{"moved", moved}};
  } catch (...) {
    drained_ = {{"error", CurrentErrorText()}};
  }
  is_moving_ = false;
}

}  // namespace splox::gateway::fleet

#include "gateway/fleet/hosting.h"

#include "gateway/fleet/structs.h"
#include "rpc/run_event.h"
#include "rpc/wire.h"

namespace splox::gateway::fleet {
namespace {

constexpr Duration kDeltaGap(30);  // A model's words so far are sent in batches.

struct Uncopied {
  explicit Uncopied(asio::io_context& io) : wakeup(io.get_executor()) {}

  std::vector<std::string> events;
  bool is_urgent = false;
  bool has_ended = false;
  rpc::Wakeup wakeup;
};

class UncopiedSink final : public rpc::EventSink::Server {
 public:
  explicit UncopiedSink(std::shared_ptr<Uncopied> uncopied) : uncopied_(std::move(uncopied)) {}
  ~UncopiedSink() {  // Only now has every event arrived.
    uncopied_->has_ended = uncopied_->is_urgent = true;
    uncopied_->wakeup.Notify();
  }

 private:
  kj::Promise<void> event(EventContext context) override {
    const std::string& event = uncopied_->events.emplace_back(context.getParams().getJson());
    uncopied_->is_urgent |= !rpc::IsDelta(rpc::EventView(event).type());
    uncopied_->wakeup.Notify();
    return kj::READY_NOW;
  }

  const std::shared_ptr<Uncopied> uncopied_;
};

}  // namespace

asio::awaitable<void> WithdrawClaim(Streams& streams, rpc::Member::Client member,
                                    std::string sandbox, uint64_t claim, Record earlier) {
  auto request = member.hasRequest();
  request.setSandbox(AsText(sandbox));
  const auto answer = co_await rpc::Await(request.send());
  if (answer.getHas()) co_return;
  earlier.head = {{"node", earlier["node"]}, {"image", earlier["image"]}};
  co_await streams.Append(kPlaces, sandbox, std::move(earlier), claim);
}

asio::awaitable<Hosting::Result> Hosting::Host() {
  std::string failure, status = "failed";
  try {
    const bool has_started = co_await Start();
    if (!has_started) co_return Result::kNotNow;
    status = "interrupted";
    const bool is_ours = co_await Copy();
    if (!is_ours) co_return Result::kNotNow;
    failure = "its node could not record its end";
  } catch (const Unanswered&) {
    co_return Result::kNotNow;
  } catch (const kj::Exception& refusal) {
    if (refusal.getType() != kj::Exception::Type::FAILED) co_return Result::kNotNow;
    failure = ReasonOf(refusal);
  } catch (const std::exception& refusal) {
    failure = refusal.what();
  }
  Release();
  if (!log_.Is("finished")) co_await log_.End(status, node_ + ": " + failure);
  co_return log_.Is("finished") ? Result::kSettled : Result::kNotNow;
}

// Returns false if another node has just taken the run's sandbox.
asio::awaitable<bool> Hosting::Start() {
  const Job job = Job::Of(log_.tail());
  if (job.sandbox.empty()) {
    co_await StartHere(job, false, false);
    co_return true;
  }
  Record place = co_await streams_.Last(kPlaces, job.sandbox);
  const std::string home = place["node"];
  const bool moved = !home.empty() && home != node_;
  if (moved && log_.events() == 0) co_return false;
  uint64_t claim = 0;
  if (home != node_) claim = co_await Claim(job, place.seq);
  if (home != node_ && claim == 0) co_return false;

  const bool other_spec = home == node_ && !AreEqual<rpc::SandboxSpec>(place.body, job.spec);
  std::exception_ptr failure;
  bool created = false;
  try {
    created = co_await StartHere(job, moved, other_spec);
  } catch (...) {
    failure = std::current_exception();
  }
  if (failure && claim != 0) co_await WithdrawClaim(streams_, member_, job.sandbox, claim, place);
  if (failure) std::rethrow_exception(failure);
  // Another run made the claim, with its own spec, and may be about to withdraw it.
  for (bool is_claimed = !created || claim != 0; !is_claimed;) {
    place = co_await streams_.Last(kPlaces, job.sandbox);
    if (!place["node"].empty() && place["node"] != node_) break;
    claim = co_await Claim(job, place.seq);
    is_claimed = claim != 0;
  }
  co_return true;
}

// Returns the record's number, or zero if the last one is no longer `place`.
asio::awaitable<uint64_t> Hosting::Claim(Job job, uint64_t place) {
  const std::string image = Unpacked<rpc::SandboxSpec>(job.spec).get().getImage();
  Record own;
  own.head = {{"node", node_}, {"image", image.empty() ? "host" : image}};
  own.body = job.spec;
  co_return co_await streams_.Append(kPlaces, job.sandbox, own, place);
}

// Returns whether the sandbox was created.
asio::awaitable<bool> Hosting::StartHere(Job job, bool moved, bool other_spec) {
  const bool resumes = log_.events() > 0;
  const std::string last = resumes ? log_.run() : job.follows;
  co_await AdoptChat(job.chat, last);

  auto request = member_.startRequest();
  request.setRun(AsText(log_.run()));
  request.setRequest(Unpacked<rpc::RunRequest>(job.request).get());
  request.setSpec(Unpacked<rpc::SandboxSpec>(job.spec).get());
  request.setSandbox(AsText(job.sandbox));
  request.setResume(resumes);
  request.setMoved(moved);
  request.setOtherSpec(other_spec);
  auto started = co_await rpc::Await(request.send());
  run = started.getRun();
  hold_ = started.getHold();
  co_return started.getCreated();
}

// Copies to this node the chat's runs that it lacks, or that were continued on another node.
asio::awaitable<void> Hosting::AdoptChat(std::string chat, std::string last) {
  std::vector<std::pair<RunLog, Job>> lacking;
  while (!last.empty()) {
    RunLog log(streams_, last);
    const bool is_kept = co_await log.Refresh();
    if (!is_kept) break;
    auto request = member_.knowsRequest();
    request.setRun(AsText(last));
    request.setEvents(log.events());
    request.setTime(log.time());
    request.setChat(AsText(chat));
    request.setAsLast(lacking.empty());
    const auto answer = co_await rpc::Await(request.send());
    if (answer.getKnown()) break;
    const Job job = co_await log.ReadJob();
    last = job.follows;
    lacking.emplace_back(log, job);
  }
  for (; !lacking.empty(); lacking.pop_back()) {
    RunLog& log = lacking.back().first;
    const Job& job = lacking.back().second;
    const std::vector<std::string> events = co_await log.ReadEvents();
    auto request = member_.adoptRequest();
    request.setRun(AsText(log.run()));
    request.setFollows(AsText(job.follows));
    request.setRequest(Unpacked<rpc::RunRequest>(job.request).get());
    auto list = request.initEvents(events.size());
    for (size_t i = 0; i < events.size(); ++i) list.set(i, AsText(events[i]));
    co_await rpc::Await(request.send());
  }
}

// Returns false if another node has written to the run's log.
asio::awaitable<bool> Hosting::Copy() {
  const auto uncopied = std::make_shared<Uncopied>(streams_.bus().io());
  auto follow = run->followRequest();
  follow.setFrom(log_.events());
  follow.setSink(kj::heap<UncopiedSink>(uncopied));
  const auto following = follow.send().ignoreResult().eagerlyEvaluate([](kj::Exception&&) {});
  while (!log_.Is("finished") && !(uncopied->has_ended && uncopied->events.empty())) {
    if (uncopied->events.empty()) {
      co_await uncopied->wakeup.Wait();
      continue;
    }
    const rpc::Deadline deadline = In(kDeltaGap);
    while (!uncopied->is_urgent && In({}) < deadline) co_await uncopied->wakeup.Wait(deadline);
    std::vector<std::string> batch = std::exchange(uncopied->events, {});
    const bool is_stored = std::exchange(uncopied->is_urgent, uncopied->has_ended);
    if (!is_stored) {
      log_.Show(batch);
      continue;
    }
    const bool is_ours = co_await log_.AppendEvents(node_, std::move(batch));
    if (!is_ours) co_return false;
    if (!hold_) continue;
    auto confirm = hold_->confirmRequest();
    confirm.setEvents(log_.events());
    confirm.send().detach([](kj::Exception&&) {});
  }
  co_return true;
}

}  // namespace splox::gateway::fleet

#include "cli/actors/messages.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/actors/reports.h"
#include "cli/failure.h"
#include "cli/runs/run_request.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr uint32_t kMessagesSearched = 10'000;

// Tells the user that the message is queued, since the command would otherwise look hung.
kj::Promise<void> NoticeWait(Connection& connection, rpc::Actor::Client actor) {
  return connection.timer()
      .afterDelay(2 * kj::SECONDS)
      .then([actor]() mutable { return actor.inspectRequest().send(); })
      .then([](auto response) {
        const auto info = response.getInfo();
        Notify(info.getError().size() > 0
                   ? kj::str("waiting for @", info.getName(), ": ", info.getError()).cStr()
                   : kj::str("waiting for @", info.getName(), ", which has ",
                             Counted(info.getUnanswered(), "message"), " to answer.")
                         .cStr());
      })
      .catch_([](kj::Exception&&) {});
}

rpc::Run::Client AwaitRun(Connection& connection, rpc::Actor::Client actor, uint64_t message_id,
                          bool& withdrawn) {
  auto request = actor.awaitRunRequest();
  request.setLetter(message_id);
  const auto withdraw = [&](int) {
    withdrawn = true;
    auto call = actor.withdrawRequest();
    call.setLetter(message_id);
    Detach(call.send().ignoreResult());
  };
  const auto interrupts = connection.OnSecondSignal({SIGINT}, withdraw)
                              .then([](int number) { _exit(128 + number); })
                              .eagerlyEvaluate(nullptr);
  const auto noticed = NoticeWait(connection, actor).eagerlyEvaluate(nullptr);
  return connection.Wait(request.send()).getRun();
}

bool WillRestart(Connection& connection, rpc::Actor::Client actor, uint64_t message_id) {
  auto request = actor.mailRequest();
  request.setLimit(kMessagesSearched);
  const auto response = connection.Wait(request.send());
  for (const auto known : response.getLetters()) {
    if (known.getId() == message_id) return known.getStatus() == "running";
  }
  return false;
}

void NoticeFailure(Connection& connection, rpc::Actor::Client actor) {
  const auto response = connection.Wait(actor.inspectRequest().send());
  const auto info = response.getInfo();
  if (info.getState() != "failed") return;
  Notify(kj::str("@", info.getName(),
                 " has failed, and holds its mail. Fix the cause, then: splox-node actor start ",
                 info.getName())
             .cStr());
}

}  // namespace

rpc::Actor::Client GetActor(Connection& connection, std::string name) {
  auto request = connection.node().getActorRequest();
  request.setName(name.substr(name.starts_with('@') ? 1 : 0));
  return request.send().getActor();
}

Answered SendToActor(Connection& connection, rpc::Actor::Client actor, const Sending& sending,
                     const Arguments& arguments) {
  auto request = actor.sendRequest();
  request.setMessage({sending.message.c_str(), sending.message.size()});
  request.setKey(sending.key);
  if (!sending.wait) {
    const auto sent = connection.Wait(request.send());
    Print(ReportDelivery(sent.getLetter(), sent.getRepeated(), arguments.json()));
    return Answered::kCompleted;
  }
  uint64_t message_id = 0;
  for (FollowOptions options;;) {
    RunView view(ChooseFormat(arguments), "");
    view.ShowAsTurn(true);
    sending.prepare(view);
    bool withdrawn = false, followed = false;
    Conclude(view, [&] {
      if (message_id == 0) {
        const auto sent = connection.Wait(request.send());
        message_id = sent.getLetter().getId();
        if (sent.getRepeated()) Notify("a message with this key was sent before. This is its run.");
      }
      auto run = AwaitRun(connection, actor, message_id, withdrawn);
      sending.follow ? sending.follow(run, view, options) : Follow(connection, run, view, options);
      followed = true;
    });
    if (view.completed()) return Answered::kCompleted;
    if (withdrawn || view.cancelled()) return Answered::kCancelled;
    if (!followed) return Answered::kOtherwise;
    if (!WillRestart(connection, actor, message_id)) {
      NoticeFailure(connection, actor);
      return Answered::kOtherwise;
    }
    Notify("the actor restarts, and goes on with this message.");
    options.from = view.next_seq();
  }
}

void RefuseRunOptions(const Arguments& arguments) {
  const auto refuse = [&](const Option& option) {
    if (!arguments.Has(option.key())) return;
    throw UsageError(std::string(option.key()) +
                     " cannot go with @NAME, since an actor has its own.");
  };
  std::ranges::for_each(kRunOptions, refuse);
  std::ranges::for_each(kSpecOptions, refuse);
}

}  // namespace splox::cli

#include "supervisor/runs/runs.h"

#include "rpc/log.h"
#include "supervisor/names.h"
#include "supervisor/wire.h"

namespace splox {
namespace {

constexpr size_t kLongestMessage = 8 << 20;

std::string NewRunId() { return "run_" + RandomId(8); }

}  // namespace

Runs::Runs(Site& site) : site_(site), engine_(site) {
  for (const RunRecord& run : site.store.UnfinishedRuns()) {
    EventLog(site.store, run.id, run.chat)
        .Finish("interrupted", "", "the supervisor died during the run");
  }
}

std::shared_ptr<Run> Runs::Standing(Sandbox& sandbox, const std::string& name) {
  const Key key{sandbox.id(), name};
  if (!name.empty()) CheckName("run", name);
  if (const auto found = runs_.find(key); found != runs_.end()) return found->second;
  sandbox.jail();
  return runs_[key] = std::make_shared<Run>(site_, sandbox.shared_from_this(), NewRunId(), "");
}

std::shared_ptr<Run> Runs::ForToken(Sandbox& sandbox, const std::string& token) {
  for (const auto& run : In(sandbox)) {
    if (run->token() == token) return run;
  }
  return Standing(sandbox, "");
}

std::shared_ptr<Run> Runs::StartAgent(
    Sandbox& sandbox, rpc::RunRequest::Reader request,
    const std::function<rpc::Run::Client(std::shared_ptr<Run>)>& serve) {
  sandbox.jail();
  if (!sandbox.spec().has_harness()) {
    Fail(
        "a run needs a harness, and this sandbox has none. Give it one with --harness DIR or "
        "--harness-git URL; "
        "`splox-node harness init DIR` writes a starter.");
  }
  if (request.getMessage().size() > kLongestMessage) Fail("a message is at most 8 MiB");
  const std::string chat =
      request.getChat().size() > 0 ? FromWire(request.getChat()) : "chat_" + RandomId(8);
  CheckName("chat", chat);
  if (const auto busy = busy_chats_.find(chat); busy != busy_chats_.end()) {
    Fail("chat " + Quoted(chat) + " is being answered by " + busy->second +
         ". Wait for it to end.");
  }

  auto run = std::make_shared<Run>(site_, sandbox.shared_from_this(), NewRunId(), chat);
  capnp::MallocMessageBuilder stored;
  stored.setRoot(request);
  site_.store.AddRun({run->id(), chat, sandbox.id(), sandbox.name(), Serialize(stored)});
  run->events()->Append({ObjectText({{"type", Quote("run.started")},
                                     {"chat", Quote(chat)},
                                     {"node", Quote(site_.config.name)},
                                     {"sandbox", Quote(sandbox.name())}})});
  runs_[{sandbox.id(), "/" + run->id()}] = run;
  busy_chats_[chat] = run->id();

  auto answered = kj::evalNow([&] {
    return run->Tie<RunOutcome>([&] { return engine_.Answer(request, run, serve(run)); });
  });
  site_.loop.Detach(answered.then([this, run](RunOutcome outcome) { End(run, outcome); },
                                  [this, run](kj::Exception&& failure) {
                                    End(run, {"failed", "", failure.getDescription().cStr()});
                                  }));
  return run;
}

void Runs::End(const std::shared_ptr<Run>& run, const RunOutcome& outcome) {
  if (run->ended()) return;
  run->End(outcome.error.empty() ? "the run has ended (" + outcome.status + ")" : outcome.error);
  for (auto entry = runs_.lower_bound({run->sandbox().id(), ""});; ++entry) {
    if (entry->second != run) continue;
    runs_.erase(entry);
    break;
  }
  // A full disk must not keep the caller from stopping a sandbox, or the node.
  try {
    if (EventLog* events = run->events()) {
      busy_chats_.erase(events->chat());
      log::Info(run->id(), " in ", run->sandbox().name(), ": ", outcome.status);
      events->Finish(outcome.status, outcome.text, outcome.error);
    }
    if (!run->sandbox().identity().ephemeral) run->sandbox().PrepareToolHost();
  } catch (...) {
    log::Error("while ending ", run->id(), ": ", CurrentFailure());
  }
}

void Runs::EndAllIn(Sandbox& sandbox, const std::string& why) {
  for (const auto& run : In(sandbox)) End(run, {"interrupted", "", why});
}

void Runs::EndAll(const std::string& why) {
  while (!runs_.empty()) End(std::shared_ptr(runs_.begin()->second), {"interrupted", "", why});
}

std::vector<std::shared_ptr<Run>> Runs::In(const Sandbox& sandbox) const {
  std::vector<std::shared_ptr<Run>> found;
  for (auto entry = runs_.lower_bound({sandbox.id(), ""});
       entry != runs_.end() && entry->first.first == sandbox.id(); ++entry) {
    found.push_back(entry->second);
  }
  return found;
}

}  // namespace splox

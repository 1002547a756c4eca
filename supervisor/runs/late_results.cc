#include "supervisor/runs/late_results.h"

#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "rpc/run_event.h"
#include "supervisor/runs/hooks.h"

namespace splox {
namespace {

// Returns whether the wait ended before its limit.
Task<bool> WaitVisibly(Run& run) {
  const double seconds = run.config().operation_wait;
  run.events()->Append({Dump({{"type", rpc::NameOf(rpc::EventType::kRunWaiting)},
                              {"operations", run.inbox().Awaited()},
                              {"seconds", seconds}})});
  jail::Jail& jail = run.sandbox().jail();
  auto due =
      jail.AfterRunning(seconds).Promise().attach(kj::addRef(jail)).then([] { return false; });
  auto changed =
      run.inbox().WhenChanged().exclusiveJoin(run.sent().WhenAny()).then([] { return true; });
  co_return co_await changed.exclusiveJoin(kj::mv(due));
}

Task<std::string> Describe(Run& run, LateResult late) {
  const HookedCall call{late.operation, late.tool, late.arguments};
  const ToolResult result = co_await AskAfter(run, call, ToolResult::Value(late.result), false,
                                              HookRequestSeconds(run.config()));
  const bool is_text = result.ok() && result.text.starts_with('"');
  co_return kFromTheNode + ("The operation " + late.operation) + " of " + late.tool +
      " has ended:\n" + (is_text ? ParseJson(result.text).get<std::string>() : result.text);
}

}  // namespace

Task<std::vector<std::string>> CollectLateResults(Run& run, bool waits) {
  Inbox& inbox = run.inbox();
  std::vector<std::string> messages;
  if (waits && run.sent().empty() && !inbox.has_results() && !inbox.Awaited().empty()) {
    const bool is_in_time = co_await WaitVisibly(run);
    if (!is_in_time) {
      messages.push_back(std::string(kFromTheNode) +
                         "These operations are still running, and "
                         "the run no longer waits for them: " +
                         Join(inbox.Awaited()) + ". compute_job can read or end them.");
      inbox.StopWaiting();
    }
  }
  std::vector<LateResult> results = inbox.TakeResults();
  for (LateResult& late : results) {
    std::string message = co_await Describe(run, std::move(late));
    messages.push_back(run.Outgoing(std::move(message)));
  }
  // A notice alone is no reason to ask a model that has given its answer again.
  if ((!waits || !messages.empty()) && run.sandbox_changes.HasNotice(run.sandbox()))
    messages.push_back(run.Outgoing(run.sandbox_changes.TakeNotice(run.sandbox())));
  co_return messages;
}

}  // namespace splox

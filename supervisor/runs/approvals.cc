#include "supervisor/runs/approvals.h"

#include "base/log.h"
#include "base/names.h"
#include "base/wording.h"
#include "rpc/run_event.h"
#include "supervisor/sandboxes/eval_fork.h"

namespace splox {
namespace {

void Announce(Run& run, const std::string& event) {
  for (Run* each = &run; each != nullptr; each = each->parent()) {
    if (each->events() != nullptr) each->events()->Append({event});
  }
}

}  // namespace

Task<std::optional<ToolResult>> AwaitApproval(Run& run, std::string tool, std::string arguments,
                                              std::string reason) {
  arguments = run.secrets().RedactJson(std::move(arguments), JsonPlace::kText);
  reason = run.secrets().Redact(std::move(reason));
  auto answer = kj::newPromiseAndFulfiller<Approval::Decision>();
  Approval approval{"ask_" + RandomId(4), tool, arguments, reason, kj::mv(answer.fulfiller)};
  for (Run* each = &run; each != nullptr; each = each->parent())
    each->approvals().push_back(&approval);
  KJ_DEFER(for (Run* each = &run; each != nullptr; each = each->parent()) each->approvals().remove(
      &approval));
  log::Info(run.id(), " waits for an approval of ", tool, ": ", Abbreviate(reason));
  Announce(run, rpc::EncodeEvent(rpc::EventType::kApprovalRequested,
                                 {{"approval", EncodeJsonString(approval.id)},
                                  {"tool", EncodeJsonString(tool)},
                                  {"arguments", arguments},
                                  {"reason", EncodeJsonString(reason)}}));

  if (IsEvalFork(run.sandbox())) approval.decided->fulfill({false, "an eval approves nothing."});
  const Approval::Decision decision = co_await answer.promise;
  log::Info(run.id(), ": ", tool, decision.approved ? " was approved" : " was denied");
  Announce(run, rpc::EncodeEvent(rpc::EventType::kApprovalDecided,
                                 {{"approval", EncodeJsonString(approval.id)},
                                  {"approved", decision.approved ? "true" : "false"},
                                  {"reason", EncodeJsonString(decision.reason)}}));
  if (decision.approved) co_return std::nullopt;
  co_return ToolResult::Error(error_kind::kDenied,
                              "the operator was asked (" + reason + ") and denied the call" +
                                  (decision.reason.empty() ? "." : ": " + decision.reason));
}

Approval& FindApproval(const std::list<Approval*>& approvals, const std::string& run_id,
                       const std::string& id) {
  std::vector<Approval*> matching;
  std::vector<std::string> waiting;
  for (Approval* approval : approvals) {
    if (!approval->decided->isWaiting()) continue;
    waiting.push_back(approval->id + " (" + approval->tool + ")");
    if (id.empty() || id == approval->id) matching.push_back(approval);
  }
  if (matching.size() == 1) return *matching[0];
  if (waiting.empty()) Fail("nothing in " + run_id + " waits for an approval.");
  Fail("name one of the approvals that " + run_id + " waits for: " + Join(waiting) + ".");
}

}  // namespace splox

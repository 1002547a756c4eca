#include "supervisor/runs/outcome.h"

#include "base/errors.h"
#include "base/wording.h"
#include "supervisor/store/tenant_names.h"

namespace splox {

ToolResult ResultOfChild(const RunOutcome& outcome, const std::string& agent) {
  const auto& [status, text, error, error_kind] = outcome;
  if (status == "completed") return ToolResult::Value(EncodeJsonString(text));
  return ToolResult::Error(error_kind::kFailed,
                           "the agent " + Quoted(agent) + " did not finish (" + status + ")." +
                               (error.empty() ? "" : " " + error) +
                               (text.empty() ? "" : " Its last words: " + text));
}

void RequireResumable(const RunRecord& record, const std::string& sandbox_name,
                      const std::string& last_of_chat, bool has_more_rounds) {
  if (record.status != "interrupted" && record.status != "cancelled" && record.status != "failed" &&
      record.status != "rewound" && record.status != "timed_out" &&
      !(record.status == "max_iterations" && has_more_rounds)) {
    Fail(
        record.id + " is " + record.status +
        ", and only an interrupted, cancelled, timed out, failed or rewound run can be resumed. To "
        "go on with its chat: splox-node run -s " +
        WithoutTenant(sandbox_name) + " --chat " + record.chat + " MESSAGE" +
        (record.status == "max_iterations" ? "\nTo give it more rounds, add --max-iterations N."
                                           : ""));
  }
  if (!record.parent.empty())
    Fail(record.id + " is a sub-agent's run. Resume " + record.parent + ".");
  if (last_of_chat != record.id) {
    Fail("the chat of " + record.id + " has gone on with " + last_of_chat + ".");
  }
}

}  // namespace splox

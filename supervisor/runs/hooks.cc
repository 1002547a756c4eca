#include "supervisor/runs/hooks.h"

#include <nlohmann/json.hpp>

#include "rpc/run_event.h"

namespace splox {
namespace {

constexpr size_t kLongestHookField = 32 << 10;

std::string FailedAnswer(const std::string& hook, const std::string& error) {
  return ObjectText({{"hook", EncodeJsonString(hook)},
                     {"decision", EncodeJsonString("failed")},
                     {"duration_ms", "0"},
                     {"error", EncodeJsonString(error)}});
}

// The pictures of a result still reach the model, beside the hook's text.
ToolResult WithText(Run& run, ToolResult result, std::string_view text) {
  if (!result.ok()) {
    return {result.kind, ParseJson(text), ObjectText({{"text", text}})};
  }
  const std::string_view images = MemberText(result.text, "images");
  if (run.events() != nullptr && images.starts_with('[')) {
    run.inbox().AddPictures(ElementTexts(images));
  }
  return ToolResult::Value(std::string(text));
}

std::string DescribeCall(const HookedCall& call) {
  return ObjectText({{"id", EncodeJsonString(call.id)},
                     {"name", EncodeJsonString(call.name)},
                     {"args", call.arguments}});
}

}  // namespace

double HookRequestSeconds(const Config& config) {
  // One request asks up to three hooks.
  return std::max(config.tool_timeout, 3 * config.hook_timeout + 5);
}

std::string EncodeBeforeHookRequest(Run& run, const HookedCall& call) {
  return toolhost::BeforeHookRequest{run.turn(), DescribeCall(call)}.Encode();
}

void RecordHook(Run& run, std::string_view answer) {
  if (run.events() == nullptr || MemberWord(answer, "decision") == "absent") return;
  // Only these keys are taken, since the sandbox must not choose an event's type.
  std::string event = rpc::EncodeEvent(rpc::EventType::kHookCalled);
  for (const char* key : {"hook", "decision", "duration_ms", "tool", "reason", "error"}) {
    const std::string_view value = MemberText(answer, key);
    if (value.empty() || value.size() > kLongestHookField) continue;
    event = WithMember(std::move(event), key, value);
  }
  run.events()->AppendWithNext(std::move(event));
}

void RecordHookFailure(Run& run, const std::string& hook, const std::string& error) {
  RecordHook(run, FailedAnswer(hook, error));
}

Task<ToolResult> AskAfter(Run& run, HookedCall call, ToolResult result, bool is_for_code,
                          double seconds) {
  std::string request = toolhost::AfterHookRequest{run.turn(), DescribeCall(call), result}.Encode();
  const ToolResult reply = co_await run.tool_host()->Ask(std::move(request), seconds);
  const std::string answer = reply.ok() ? reply.text : FailedAnswer("tools.after", reply.text);
  RecordHook(run, answer);
  if (MemberWord(answer, "decision") == "failed") {
    const std::string why = ParseJson(MemberText(answer, "error"));
    co_return ToolResult::Error(
        error_kind::kFailed,
        call.name + " ran, but its result is withheld because hooks/tools.py failed: " + why);
  }
  if (const std::string_view value = MemberText(answer, "result"); !value.empty()) {
    co_return ToolResult::Value(std::string(value));
  }
  const std::string_view text = MemberText(answer, "text");
  if (is_for_code || !text.starts_with('"')) co_return result;
  co_return WithText(run, std::move(result), text);
}

Task<std::string> AskLoopHooks(Run& run, std::string points, std::string asked) {
  if (run.tool_host() == nullptr) Fail("this sandbox has no harness, and so no hooks");
  CheckJson(asked);
  const bool opens_round = MemberText(asked, "opens_round") == "true";
  if (opens_round) run.sent().Unseal();
  if (opens_round && (run.inbox().has_results() || !run.sent().empty() ||
                      run.sandbox_changes.HasNotice(run.sandbox()))) {
    co_return R"({"has_late_results":true})";
  }
  run.SetTurn(MemberText(asked, "turn"));
  const std::string_view given = MemberText(asked, "given");
  std::string request =
      toolhost::LoopHooksRequest{points, run.turn(), given.empty() ? "{}" : given}.Encode();
  const double seconds = HookRequestSeconds(run.config());
  ToolResult reply = co_await run.tool_host()->Ask(std::move(request), seconds);
  if (!reply.ok()) {
    // If several hooks were asked, it is unknown which one ended the host. The loop then asks each
    // hook alone.
    const bool is_one = points.find(' ') == std::string::npos;
    reply.text = R"({"answers":[)" + (is_one ? FailedAnswer(points, reply.text) : "") + "]}";
  }
  for (const std::string_view answer : ElementTexts(MemberText(reply.text, "answers"))) {
    RecordHook(run, answer);
  }
  co_return run.OutgoingJson(std::move(reply.text), JsonPlace::kHookAnswers);
}

}  // namespace splox

#include "supervisor/tools/method_tools.h"

#include <nlohmann/json.hpp>

#include "base/names.h"
#include "supervisor/runs/code_agents.h"
#include "supervisor/runs/harness.h"
#include "toolhost/projection.h"

namespace splox {
namespace {

// `call` has the method's source, tool and args.
Task<ToolResult> CallInWaitingCode(Run& run, std::string call, double timeout_seconds) {
  const std::shared_ptr<CodeAgents> code = run.from_code;
  if (!code->tell) Fail("the code that called this agent no longer waits for it.");
  const std::string id = RandomId(8);
  auto result = kj::newPromiseAndFulfiller<ToolResult>();
  MethodCall method{kj::mv(result.fulfiller)};
  run.method_calls[id] = &method;
  bool returned = false;
  KJ_DEFER(run.method_calls.erase(id); method.started.cancel("the method's call has ended.");
           if (!returned && code->tell) code->tell(ObjectText({{"stop", EncodeJsonString(id)}})));
  code->tell(ObjectText(
      {{"start", EncodeJsonString(id)}, {"token", EncodeJsonString(run.token())}, {"call", call}}));

  auto late = run.sandbox().jail().AfterRunning(timeout_seconds).Promise().then([timeout_seconds] {
    return ToolResult::Error(
        error_kind::kTimeout,
        kj::str("TimeoutError: no answer after ", timeout_seconds, " s.").cStr());
  });
  const ToolResult outcome = co_await result.promise.exclusiveJoin(kj::mv(late));
  returned = outcome.kind != error_kind::kTimeout;
  co_return outcome;
}

kj::Promise<ToolResult> CallMethod(Run& run, const toolhost::MethodRequest& call,
                                   double timeout_seconds) {
  if (run.from_code) return CallInWaitingCode(run, call.EncodeCall(), timeout_seconds);
  return run.tool_host()->Ask(call.Encode(), timeout_seconds, toolhost::ToolHost::OnCancel::kStop);
}

Task<std::string> DescribeMethods(Run& run, std::string source) {
  if (!run.from_code) {
    std::string request = toolhost::MethodsRequest{source}.Encode();
    co_return co_await AskHarness(run, std::move(request));
  }
  const auto found = run.from_code->methods.find(source);
  if (found == run.from_code->methods.end()) Fail("there is no such source.");
  CheckJson(found->second);
  co_return found->second;
}

}  // namespace

Task<std::vector<Tool>> OfferMethods(Run& run, std::string source) {
  const std::string described = co_await DescribeMethods(run, source);
  std::vector<Tool> tools;
  for (const std::string_view entry : ElementTexts(described)) {
    tools.push_back(toolhost::ParseTool(entry));
    auto call = [&run, source, name = tools.back().name](const std::string& arguments,
                                                         const CallTerms& terms) {
      return CallMethod(run, {source, name, arguments}, terms.timeout_seconds);
    };
    run.SetTool({tools.back(), std::move(call)});
  }
  co_return tools;
}

MethodCall& FindMethodCall(Run& run, const std::string& id) {
  const auto found = run.method_calls.find(id);
  if (found == run.method_calls.end()) Fail("the method's call has ended.");
  return *found->second;
}

Task<std::string> TakeMethodResult(Request request) {
  const auto returned = request.As<MethodReturn>();
  MethodCall& method = FindMethodCall(*request.run, returned.call);
  ToolResult result;
  try {
    result = toolhost::InterpretReply(returned.reply);
  } catch (...) {
    result = ToolResult::Error(error_kind::kFailed,
                               "The call ran, but its result cannot be read: " + CurrentFailure());
  }
  method.returned->fulfill(std::move(result));
  co_return "null";
}

}  // namespace splox

#include "supervisor/tools/requests/agent_requests.h"

#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "rpc/run_event.h"
#include "supervisor/runs/code_agents.h"
#include "supervisor/tools/secret_markers.h"

namespace splox {
namespace {

constexpr double kSlotCheckSeconds = 0.05;
constexpr size_t kMostTaskBytes = 256 << 10;

constexpr char kAskAgainLater[] = R"({"is_queued":true})";
constexpr char kPromptSchema[] = R"({"type":"object","properties":{"prompt":{"type":"string"}},)"
                                 R"("required":["prompt"],"additionalProperties":false})";

bool MustWaitForSlot(Runs& runs, Run& caller) {
  const uint32_t depth = caller.events() == nullptr ? 0 : caller.depth + 1;
  const auto is_counted = [&](const std::shared_ptr<Run>& run) {
    return run->from_code && run->depth == depth && &run->sandbox() == &caller.sandbox();
  };
  const auto taken = std::ranges::count_if(runs.List(), is_counted);
  return MustQueueRunFromCode(depth, taken,
                              [&] { return runs.HasRoom(caller.sandbox().tenant()); });
}

void RequireOwnChat(const AgentRequests::Parts& parts, const Request& request,
                    const std::string& chat) {
  const Sandbox& sandbox = request.run->sandbox();
  const auto last = parts.store.Runs({.chat = chat, .limit = 1, .tenant = sandbox.tenant()});
  if (!last.empty() && last[0].sandbox_id == sandbox.id()) return;
  Fail("this sandbox has no chat " + Quoted(chat) + ". Pass the chat_id of an earlier run.");
}

Task<ToolResult> AnswerInChild(const AgentRequests::Parts& parts, Request request, ChildCall call,
                               bool waits, std::shared_ptr<Run>& child) {
  Runs& runs = parts.runs;
  // Another call may have taken the slot while the hooks were asked about this one.
  while (MustWaitForSlot(runs, *request.run)) {
    co_await parts.loop.After(kSlotCheckSeconds);
  }
  if (request.run->events() == nullptr) parts.admission.RequireOpen();
  child = runs.StartChild(request.run, call, waits);
  if (!waits) co_return ToolResult::Value(ObjectText({{"run_id", EncodeJsonString(child->id())}}));
  auto ended = runs.WhenEnded(*child);
  const RunOutcome outcome = co_await ended;
  co_return ResultOfChild(outcome, call.agent);
}

std::string AsList(const std::vector<std::string>& elements) {
  std::string list;
  for (const std::string& element : elements) list.append(list.empty() ? "" : ",").append(element);
  return "[" + list + "]";
}

// Describes a run for the code that follows it. "end" is its run.finished event, or null while it
// is in progress. "marker" is the marker of a secret that was redacted from the answer, if any. The
// answer is `result` if that is given, and otherwise the text of run.finished.
std::string StateOf(const AgentRequests::Parts& parts, const Request& request,
                    const std::string& id, std::string_view result = "") {
  const RunRecord record = RunOfCallersSandbox(parts.store, request, id);
  const std::string end =
      record.status == "running"
          ? ""
          : parts.store.LastEvent(id, rpc::NameOf(rpc::EventType::kRunFinished));
  const auto key = FindMarkedKey(*request.run, result.empty() ? MemberText(end, "text") : result);
  return ObjectText({{"run", EncodeJsonString(id)},
                     {"marker", key ? EncodeJsonString(Secrets::MarkerOf(*key)) : "null"},
                     {"chat", EncodeJsonString(record.chat)},
                     {"has_begun", record.agent.empty() ? "false" : "true"},
                     {"end", end.empty() ? "null" : end}});
}

// Returns null if the run that the request names has ended.
std::shared_ptr<Run> FindOtherRun(const AgentRequests::Parts& parts, const Request& request) {
  const std::string id =
      RunOfCallersSandbox(parts.store, request, request.As<RunReference>().run).id;
  for (Run* own = request.run.get(); own != nullptr; own = own->parent()) {
    if (own->id() == id) Fail(id + " is the run that this code belongs to, and waits for it.");
  }
  return parts.runs.Find(id);
}

}  // namespace

Task<std::string> AgentRequests::CallAgentFromCode(Request request) {
  // The caller asks again later. If it waited here, a fan-out would use up the sandbox's
  // connections, which the runs that it waits for need too.
  if (MustWaitForSlot(parts_.runs, *request.run)) co_return kAskAgainLater;

  auto asked = request.As<AgentCall>();
  const auto agents = std::make_shared<CodeAgents>();
  agents->specs = std::move(asked.specs);
  agents->methods = std::move(asked.methods);
  agents->program = asked.program;
  if (agents->program.empty())
    agents->program = ParseJson(request.run->turn()).value("program", "");
  agents->tell = request.tell;
  KJ_DEFER(agents->tell = nullptr);

  ChildCall call{.program = std::string(kCodeProgram),
                 .agent = asked.agent,
                 .model_call = request.run->open_calls.Current(),
                 .from_code = agents,
                 .provider = asked.provider,
                 .model = asked.model,
                 .chat = asked.chat,
                 .output_schema = asked.schema};
  if (!call.chat.empty()) RequireOwnChat(parts_, request, call.chat);
  Runs& runs = parts_.runs;
  const bool waits = asked.waits;
  std::shared_ptr<Run> child;
  KJ_DEFER(if (child && waits) runs.End(child, {"cancelled"}));
  AddedTool tool;
  tool.tool.name = asked.tool;
  tool.tool.schema = std::make_shared<const Json>(ParseJson(kPromptSchema));
  tool.call = [&](const std::string& arguments, const CallTerms&) {
    call.prompt = ParseJson(arguments).at("prompt");
    return AnswerInChild(parts_, request, call, waits, child).Promise();
  };
  auto called = parts_.dispatcher.Call(
      request.run, tool.tool.name, Dump({{"prompt", asked.prompt}}), 0, {Caller::kSandbox, &tool});
  // A script that runs in the background outlives the run that started it, and so must its call.
  std::optional<ToolResult> result;
  try {
    result = co_await called;
  } catch (...) {
    if (!request.run->ended()) throw;
  }
  if (!result && !child) co_return kAskAgainLater;
  if (!result && waits && !child->ended()) {
    auto ended = runs.WhenEnded(*child);
    co_await ended;
  }

  const std::string started = child ? child->id() : "";
  const bool wants_events = asked.wants_events && child;
  Store& store = parts_.store;
  std::string_view text;
  if (waits && result && result->ok()) text = result->text;
  const std::string answer =
      ObjectText({{"state", child ? StateOf(parts_, request, started, text) : "null"},
                  {"events", wants_events ? AsList(store.Events(started, 0, INT64_MAX)) : "null"}});
  if (!result) co_return answer;
  if (result->ok()) co_return WithMember(answer, "result", result->text);
  co_return WithMember(answer, "error",
                       ObjectText({{"kind", EncodeJsonString(result->kind)},
                                   {"message", EncodeJsonString(result->text)}}));
}

Task<std::string> AgentRequests::TellRunState(Request request) {
  co_return StateOf(parts_, request, request.As<RunReference>().run);
}

Task<std::string> AgentRequests::AwaitRunForCode(Request request) {
  if (const std::shared_ptr<Run> run = FindOtherRun(parts_, request)) {
    auto ended = parts_.runs.WhenEnded(*run);
    co_await ended;
  }
  co_return StateOf(parts_, request, request.As<RunReference>().run);
}

Task<std::string> AgentRequests::CancelRunForCode(Request request) {
  if (const std::shared_ptr<Run> run = FindOtherRun(parts_, request)) {
    if (!run->from_code) Fail(run->id() + " was not started by code, so code cannot cancel it.");
    // Ending that run may cancel this very request, which must not happen while it is running.
    auto cancelled = kj::evalLater([&runs = parts_.runs, run] { runs.End(run, {"cancelled"}); });
    auto ended = parts_.runs.WhenEnded(*run);
    parts_.loop.Detach(kj::mv(cancelled));
    co_await ended;
  }
  co_return StateOf(parts_, request, request.As<RunReference>().run);
}

Task<std::string> AgentRequests::TellRunMessages(Request request) {
  co_return AsList(parts_.store.RunMessages(
      RunOfCallersSandbox(parts_.store, request, request.As<RunReference>().run).id));
}

Task<std::string> AgentRequests::ShowTasks(Request request) {
  const auto tasks = request.As<TaskBoard>();
  const std::string event = Dump({{"type", rpc::NameOf(rpc::EventType::kTasks)},
                                  {"board", tasks.board},
                                  {"rows", tasks.rows}});
  if (event.size() > kMostTaskBytes) Fail("a board's rows are at most 256 KiB.");
  Run& run = *request.run;
  if (run.events() != nullptr) {
    run.events()->Append({event});
  } else {
    parts_.events.Add(run.sandbox().name(), run.secrets().RedactJson(event, JsonPlace::kRecord));
  }
  co_return "null";
}

}  // namespace splox

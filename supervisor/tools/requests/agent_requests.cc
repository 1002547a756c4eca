#include "supervisor/tools/requests/agent_requests.h"

#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "supervisor/runs/code_agents.h"
#include "supervisor/tools/secret_markers.h"

namespace splox {
namespace {

// Each depth of a sandbox's runs has places of its own. A run waits only for deeper ones, so those
// that have a place can always go on, and the queue for a place cannot deadlock.
constexpr int kPlacesAtTheTop = 32, kPlacesBelow = 16;
constexpr double kPlaceCheckSeconds = 0.05;
constexpr size_t kMostTaskBytes = 256 << 10;

constexpr char kAskAgainLater[] = R"({"is_queued":true})";
constexpr char kPromptSchema[] = R"({"type":"object","properties":{"prompt":{"type":"string"}},)"
                                 R"("required":["prompt"],"additionalProperties":false})";

bool MustWaitForPlace(Runs& runs, Run& caller) {
  const uint32_t depth = caller.events() == nullptr ? 0 : caller.depth + 1;
  const auto is_counted = [&](const std::shared_ptr<Run>& run) {
    return run->from_code && run->depth == depth && &run->sandbox() == &caller.sandbox();
  };
  const auto taken = std::ranges::count_if(runs.List(), is_counted);
  // The node's own capacity is waited for only if one of these runs will make room in it.
  if (depth == 0 && taken > 0 && !runs.HasRoom(caller.sandbox().tenant())) return true;
  return taken >= (depth <= 1 ? kPlacesAtTheTop : kPlacesBelow);
}

void RequireOwnChat(const AgentRequests::Parts& parts, const Request& request,
                    const std::string& chat) {
  const Sandbox& sandbox = request.run->sandbox();
  const auto last = parts.store.Runs({.chat = chat, .limit = 1, .tenant = sandbox.tenant()});
  if (!last.empty() && last[0].sandbox_id == sandbox.id()) return;
  Fail("this sandbox has no chat " + Quoted(chat) + ". Pass the chat_id of an earlier run.");
}

Task<ToolResult> AnswerInChild(const AgentRequests::Parts& parts, Request request, ChildCall call,
                               std::shared_ptr<Run>& child) {
  Runs& runs = parts.runs;
  // Another call may have taken the place while the hooks were asked about this one.
  while (MustWaitForPlace(runs, *request.run)) {
    co_await parts.loop.After(kPlaceCheckSeconds);
  }
  if (request.run->events() == nullptr) parts.admission.RequireOpen();
  const bool waits = request["waits"];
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

// "end" is its run.finished event, or null while it is at work. "marker" is that of a secret in the
// answer which the code gets: `result` if there is one, and otherwise the text of that event.
std::string StateOf(const AgentRequests::Parts& parts, const Request& request,
                    const std::string& id, std::string_view result = "") {
  const RunRecord record = RunOfCallersSandbox(parts.store, request, id);
  const std::string end =
      record.status == "running" ? "" : parts.store.LastEvent(id, "run.finished");
  const auto key = FindMarkedKey(*request.run, result.empty() ? MemberText(end, "text") : result);
  return ObjectText({{"run", EncodeJsonString(id)},
                     {"marker", key ? EncodeJsonString(Secrets::MarkerOf(*key)) : "null"},
                     {"chat", EncodeJsonString(record.chat)},
                     {"has_begun", record.agent.empty() ? "false" : "true"},
                     {"end", end.empty() ? "null" : end}});
}

// Null if it has ended.
std::shared_ptr<Run> FindOtherRun(const AgentRequests::Parts& parts, const Request& request) {
  const std::string id = RunOfCallersSandbox(parts.store, request, request["run"]).id;
  for (Run* own = request.run.get(); own != nullptr; own = own->parent()) {
    if (own->id() == id) Fail(id + " is the run that this code belongs to, and waits for it.");
  }
  return parts.runs.Find(id);
}

}  // namespace

Task<std::string> AgentRequests::CallAgentFromCode(Request request) {
  // The caller asks again later. If it waited here, a fan-out would use up the sandbox's
  // connections, which the runs that it waits for need too.
  if (MustWaitForPlace(parts_.runs, *request.run)) co_return kAskAgainLater;

  const auto given = [&](const char* key) { return request.arguments->value(key, ""); };
  const auto agents = std::make_shared<CodeAgents>();
  request["specs"].get_to(agents->specs);
  request["methods"].get_to(agents->methods);
  agents->program = given("program");
  if (agents->program.empty())
    agents->program = ParseJson(request.run->turn()).value("program", "");
  agents->tell = request.tell;
  KJ_DEFER(agents->tell = nullptr);

  ChildCall call{.program = std::string(kCodeProgram),
                 .agent = request["agent"],
                 .model_call = request.run->open_calls.Current(),
                 .from_code = agents,
                 .provider = given("provider"),
                 .model = given("model"),
                 .chat = given("chat"),
                 .output_schema = given("schema")};
  if (!call.chat.empty()) RequireOwnChat(parts_, request, call.chat);
  Runs& runs = parts_.runs;
  const bool waits = request["waits"];
  std::shared_ptr<Run> child;
  KJ_DEFER(if (child && waits) runs.End(child, {"cancelled"}));
  AddedTool tool;
  tool.tool.name = request["tool"];
  tool.tool.schema = std::make_shared<const Json>(ParseJson(kPromptSchema));
  tool.call = [&](const std::string& arguments, const CallTerms&) {
    call.prompt = ParseJson(arguments).at("prompt");
    return AnswerInChild(parts_, request, call, child).Promise();
  };
  auto called =
      parts_.dispatcher.Call(request.run, tool.tool.name, Dump({{"prompt", request["prompt"]}}), 0,
                             {Caller::kSandbox, &tool});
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
  const bool wants_events = request.arguments->value("events", false) && child;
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
  co_return StateOf(parts_, request, request["run"]);
}

Task<std::string> AgentRequests::AwaitRunForCode(Request request) {
  if (const std::shared_ptr<Run> run = FindOtherRun(parts_, request)) {
    auto ended = parts_.runs.WhenEnded(*run);
    co_await ended;
  }
  co_return StateOf(parts_, request, request["run"]);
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
  co_return StateOf(parts_, request, request["run"]);
}

Task<std::string> AgentRequests::TellRunMessages(Request request) {
  co_return AsList(
      parts_.store.RunMessages(RunOfCallersSandbox(parts_.store, request, request["run"]).id));
}

Task<std::string> AgentRequests::ShowTasks(Request request) {
  const std::string event =
      Dump({{"type", "tasks"}, {"board", request["board"]}, {"rows", request["rows"]}});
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

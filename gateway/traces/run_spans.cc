#include "gateway/traces/run_spans.h"

#include <algorithm>
#include <utility>

#include "rpc/run_event.h"
#include "rpc/wire.h"

namespace splox::gateway::traces {
namespace {

using exact::Member, exact::TextMember;
using rpc::EventType, rpc::MessageRole;

constexpr std::pair<const char*, const char*> kTokenAttributes[] = {
    {"input_tokens", "gen_ai.usage.input_tokens"},
    {"output_tokens", "gen_ai.usage.output_tokens"},
    {"cache_read_tokens", "gen_ai.usage.cache_read.input_tokens"},
    {"cache_write_tokens", "gen_ai.usage.cache_creation.input_tokens"},
    {"reasoning_tokens", "gen_ai.usage.reasoning.output_tokens"},
};

// An event wraps values that may themselves be nested up to the limit.
constexpr size_t kDeepestTracedEvent = exact::kMaxJsonDepth + 8;

int64_t IntegerMember(const exact::Json& object, const char* key) {
  const exact::Json& value = Member(object, key);
  return value.is_number() ? value.get<int64_t>() : 0;
}

// The conventions have names of their own for two of the predefined providers.
std::string_view ConventionalProvider(std::string_view name) {
  if (name == "gemini") return "gcp.gemini";
  return name == "mistral" ? "mistral_ai" : name;
}

const char* FinishReasonOf(const exact::Json& reply) {
  const std::string& finish = TextMember(reply, "finish");
  if (finish == "token_limit") return "length";
  if (finish == "filtered") return "content_filter";
  return Member(reply, "calls").empty() ? "stop" : "tool_call";
}

// `choice` has a "provider" and a "model".
void AddModel(SpanBuilder& built, const exact::Json& choice) {
  built.Text("gen_ai.provider.name", ConventionalProvider(TextMember(choice, "provider")));
  built.Text("gen_ai.request.model", TextMember(choice, "model"));
}

void AddTokens(SpanBuilder& built, const exact::Json& usage) {
  for (const auto& [key, attribute] : kTokenAttributes) {
    if (usage.contains(key)) built.Integer(attribute, IntegerMember(usage, key));
  }
}

std::string ParentSpanOf(rpc::EndedRun::Reader run) {
  if (run.getParent().size() == 0) return "";
  return SpanId(FromWire(run.getParent()), run.getParentEvent(), FromWire(run.getParentCall()));
}

}  // namespace

RunSpans::RunSpans(rpc::EndedRun::Reader run, bool has_content,
                   std::function<void(otlp::Span)> on_span)
    : run_(FromWire(run.getId())),
      tenant_(FromWire(run.getTenant())),
      trace_id_(TraceId(FromWire(run.getRoot()), run.getRootEvent())),
      span_id_(SpanId(run_, run.getFirstEvent())),
      parent_id_(ParentSpanOf(run)),
      has_content_(has_content),
      on_span_(std::move(on_span)) {}

void RunSpans::Take(std::string_view json) {
  exact::Json event;
  try {
    event = exact::ParseJson(json, kDeepestTracedEvent);
  } catch (const exact::JsonError&) {
    return;  // One unreadable event must not hold up every later run.
  }
  const EventType type = rpc::EventTypeNamed(TextMember(event, "type"));
  if (type == EventType::kModelFailed) OnFailedRequest(event);
  if (!used_.is_null()) Emit(BeginAnsweredRequest(used_, TextMember(used_, "for")));
  used_ = type == EventType::kModelUsed ? event : exact::Json();
  if (type == EventType::kRunStarted) started_ = event;
  if (type == EventType::kRunAgent && agent_.is_null()) agent_ = event;
  if (type == EventType::kMessage) OnMessage(event);
  if (type == EventType::kRunFinished) OnFinished(event);
  if (type == EventType::kAgentStarted || type == EventType::kAgentSpawned) {
    const auto call = std::ranges::find(calls_, TextMember(event, "call"), &OpenCall::id);
    if (call != calls_.end() && call->child_began_at == 0)
      call->child_began_at = IntegerMember(event, "time");
  }
  last_time_ = IntegerMember(event, "time");
  if (type == EventType::kMessage || type == EventType::kRunStarted) last_step_time_ = last_time_;
}

void RunSpans::OnMessage(const exact::Json& event) {
  const MessageRole role = rpc::MessageRoleNamed(TextMember(event, "role"));
  if (role == MessageRole::kAssistant) return OnReply(event);
  if (role == MessageRole::kTool) OnResult(event);
  if (has_content_ && (role == MessageRole::kUser || role == MessageRole::kTool))
    since_reply_.Add(event);
  if (has_content_ && role == MessageRole::kUser && !std::exchange(has_task_, true))
    task_.Add(event);
  if (role != MessageRole::kSummary && role != MessageRole::kThinking) return;
  SpanBuilder built = BeginAnsweredRequest(event, rpc::NameOf(role));
  MessageList output;
  if (has_content_) output.Add(event, "stop");
  built.Text("gen_ai.output.messages", output.Take());
  Emit(std::move(built));
}

void RunSpans::OnReply(const exact::Json& event) {
  SpanBuilder built = BeginAnsweredRequest(event, "reply");
  built.ListOfOne("gen_ai.response.finish_reasons", FinishReasonOf(event));
  MessageList output;
  if (has_content_) output.Add(event, FinishReasonOf(event));
  built.Text("gen_ai.input.messages", since_reply_.Take());
  built.Text("gen_ai.output.messages", output.Take());
  Emit(std::move(built));

  reply_ = IntegerMember(event, "seq");
  calls_.clear();
  for (const exact::Json& call : Member(event, "calls")) {
    calls_.push_back(
        {TextMember(call, "id"), TextMember(call, "name"), IfContent(Member(call, "arguments"))});
  }
}

void RunSpans::OnResult(const exact::Json& event) {
  const auto call = std::ranges::find(calls_, TextMember(event, "id"), &OpenCall::id);
  if (call == calls_.end()) return;
  const exact::Json& error = Member(event, "error");
  // The name of a tool that does not exist is whatever the model wrote.
  if (!has_content_ && TextMember(error, "kind") == "unknown_tool") call->name = "unknown";
  SpanBuilder built = BeginCall(*call);
  calls_.erase(call);
  const int64_t end = IntegerMember(event, "time");
  built.Times(end - IntegerMember(event, "duration_ms"), end);
  if (const exact::Json& code = Member(Member(event, "result"), "exit_code");
      code.is_number_integer() && TextMember(event, "name").starts_with("compute_")) {
    built.Integer("process.exit.code", code.get<int64_t>());
  }
  if (Member(event, "ok") != true) {
    built.Error(TextMember(error, "kind"), IfContent(Member(error, "message")));
  } else if (has_content_) {
    built.Text("gen_ai.tool.call.result", ResultText(event));
  }
  Emit(std::move(built));
}

void RunSpans::OnFailedRequest(const exact::Json& event) {
  SpanBuilder built = BeginRequest(event, event);
  if (Member(used_, "request") == Member(event, "request"))
    Count(built, Member(std::exchange(used_, nullptr), "usage"));
  built.Error(TextMember(event, "kind"), IfContent(Member(event, "reason")));
  Emit(std::move(built));
}

void RunSpans::OnFinished(const exact::Json& event) {
  has_ended_ = true;
  if (started_.is_null()) return;  // The store had no room for its start.
  const std::string& status = TextMember(event, "status");
  const exact::Json& error = Member(event, "error");
  const bool was_found_later = TextMember(error, "message") == rpc::kSupervisorDied;
  const int64_t end = was_found_later ? last_time_ : IntegerMember(event, "time");
  EndOpenCalls(status, end);

  SpanBuilder built("invoke_agent", TextMember(agent_, "agent"));
  built.span.set_span_id(span_id_);
  built.Times(IntegerMember(started_, "time"), end);
  built.Text("gen_ai.agent.name", TextMember(agent_, "agent"));
  AddModel(built, agent_);
  AddTokens(built, usage_);
  built.Text("splox.run.status", status);
  built.Text("splox.sandbox", TextMember(started_, "sandbox"));
  built.Text("splox.tenant", tenant_);
  if (status != "completed") built.Error(status, IfContent(Member(error, "message")));
  MessageList answer;
  if (has_content_ && !TextMember(event, "text").empty())
    answer.Add(event, status == "completed" ? "stop" : "error");
  built.Text("gen_ai.input.messages", task_.Take());
  built.Text("gen_ai.output.messages", answer.Take());
  Emit(std::move(built));
}

SpanBuilder RunSpans::BeginRequest(const exact::Json& event, const exact::Json& choice) {
  SpanBuilder built("chat", TextMember(choice, "model"));
  built.span.set_kind(otlp::Span::CLIENT);
  built.span.set_span_id(SpanId(run_, IntegerMember(event, "seq")));
  AddModel(built, choice);
  const exact::Json& request = Member(event, "request");
  const int64_t start = IntegerMember(request, "started_at");
  if (start > 0) {
    built.Times(start, start + IntegerMember(request, "duration_ms"));
  } else {
    built.Times(last_step_time_, IntegerMember(event, "time"));
  }
  return built;
}

SpanBuilder RunSpans::BeginAnsweredRequest(const exact::Json& event, std::string_view purpose) {
  const exact::Json& usage = Member(event, "usage");
  SpanBuilder built = BeginRequest(event, usage.contains("model") ? usage : agent_);
  built.Text("splox.request.purpose", purpose);
  Count(built, usage);
  return built;
}

void RunSpans::Count(SpanBuilder& built, const exact::Json& usage) {
  AddTokens(built, usage);
  if (const exact::Json& cost = Member(usage, "cost"); cost.is_number())
    built.Number("splox.usage.cost", cost.get<double>());
  for (const auto& [key, attribute] : kTokenAttributes) {
    if (usage.contains(key)) usage_[key] = IntegerMember(usage_, key) + IntegerMember(usage, key);
  }
}

SpanBuilder RunSpans::BeginCall(const OpenCall& call) {
  SpanBuilder built("execute_tool", call.name);
  built.span.set_span_id(SpanId(run_, reply_, call.id));
  built.Text("gen_ai.tool.name", call.name);
  built.Text("gen_ai.tool.call.id", call.id);
  built.Text("gen_ai.tool.type", "function");
  built.Text("gen_ai.tool.call.arguments", call.arguments);
  return built;
}

// Calls run in order, so only the first had begun, and the sub-agents that worked beside it.
void RunSpans::EndOpenCalls(const std::string& status, int64_t time) {
  for (const OpenCall& call : calls_) {
    if (&call != &calls_.front() && call.child_began_at == 0) continue;
    SpanBuilder built = BeginCall(call);
    built.Times(
        call.child_began_at > 0 ? std::min(call.child_began_at, last_step_time_) : last_step_time_,
        time);
    built.Error(status, "");
    Emit(std::move(built));
  }
}

void RunSpans::Emit(SpanBuilder built) {
  built.span.set_trace_id(trace_id_);
  built.span.set_parent_span_id(built.span.span_id() == span_id_ ? parent_id_ : span_id_);
  built.Text("gen_ai.conversation.id", TextMember(started_, "chat"));
  built.Text("splox.run.id", run_);
  on_span_(std::move(built.span));
}

std::string RunSpans::IfContent(const exact::Json& value) const {
  return has_content_ && !value.is_null() ? ContentText(value) : "";
}

}  // namespace splox::gateway::traces

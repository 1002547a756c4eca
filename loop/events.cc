#include "loop/events.h"

#include <cmath>

#include "loop/adjustment.h"
#include "loop/history.h"
#include "loop/json.h"
#include "rpc/run_event.h"

namespace splox::loop {
namespace {

using rpc::EventType, rpc::MessageRole;

constexpr const char* kFinishNames[] = {"complete", "token_limit", "filtered"};
constexpr EventType kDeltaTypes[] = {EventType::kTextDelta, EventType::kReasoningDelta};

// An event wraps values that may themselves be nested up to the limit.
constexpr size_t kMaxEventDepth = kMaxJsonDepth + 8;

Json UsageJson(const Usage& usage) {
  Json counts = {{"input_tokens", usage.input_tokens}, {"output_tokens", usage.output_tokens}};
  if (usage.cache_read_tokens > 0) counts["cache_read_tokens"] = usage.cache_read_tokens;
  if (usage.cache_write_tokens > 0) counts["cache_write_tokens"] = usage.cache_write_tokens;
  if (usage.reasoning_tokens > 0) counts["reasoning_tokens"] = usage.reasoning_tokens;
  if (usage.cost) counts["cost"] = std::round(*usage.cost * 1e9) / 1e9;
  if (usage.provider.empty()) return counts;
  counts["provider"] = usage.provider;
  counts["model"] = usage.model;
  return counts;
}

std::string DumpWithTime(Json event, const RequestTime& time) {
  if (time.started_at > 0)
    event["request"] = {{"started_at", time.started_at}, {"duration_ms", time.duration_ms}};
  return DumpJson(event);
}

void WriteReplay(const std::string& replay, Json& holder) {
  if (!replay.empty()) holder["replay"] = Verbatim(replay);
}

std::string ReadReplay(const Json& holder) {
  const Json& replay = Member(holder, "replay");
  return replay.is_object() ? DumpJson(replay) : "";
}

Message ReadAssistant(const Json& event) {
  Message message{.role = Message::Role::kAssistant,
                  .text = TextMember(event, "text"),
                  .origin = TextMember(event, "origin"),
                  .replay = ReadReplay(event),
                  .goes_on = Member(event, "goes_on") == true};
  for (int i = 0; i < std::ssize(kFinishNames); ++i) {
    if (TextMember(event, "finish") == kFinishNames[i]) message.finish = Message::Finish{i};
  }
  for (const Json& call : Member(event, "calls")) {
    message.calls.push_back({TextMember(call, "id"), TextMember(call, "name"),
                             DumpJson(Member(call, "arguments")), ReadReplay(call)});
  }
  return message;
}

Message ReadResult(const Json& event) {
  const Json& error = Member(event, "error");
  const Json& shown = Member(event, "shown");
  return ResultMessage(TextMember(event, "id"),
                       {DumpJson(Member(event, "result")), TextMember(error, "kind"),
                        TextMember(error, "message"), shown.is_object() ? DumpJson(shown) : ""});
}

// Names each attached file at the end of the text, and shows the images among them.
void ReadAttachments(const Json& event, Message& message) {
  for (const Json& file : Member(event, "attachments")) {
    message.text += "\n[Attached: " + TextMember(file, "path") + ", " +
                    DumpJson(Member(file, "bytes")) + " bytes]";
    if (const std::string& media_type = TextMember(file, "media_type"); !media_type.empty())
      message.images.push_back({media_type, TextMember(file, "data")});
  }
}

}  // namespace

std::string AgentEvent(const Agent& agent, bool scripted) {
  return DumpJson({{"type", NameOf(EventType::kRunAgent)},
                   {"program", agent.program},
                   {"agent", agent.name},
                   {"provider", agent.provider},
                   {"endpoint", agent.endpoint},
                   {"model", agent.model},
                   {"scripted", scripted}});
}

std::string UserEvent(const std::string& text, const char* from) {
  Json event = {
      {"type", NameOf(EventType::kMessage)}, {"role", NameOf(MessageRole::kUser)}, {"text", text}};
  if (from != nullptr) event["from"] = from;
  return DumpJson(event);
}

std::string RoutedEvent(const std::string& text, const std::string& given) {
  return DumpJson({{"type", NameOf(EventType::kMessage)},
                   {"role", NameOf(MessageRole::kUser)},
                   {"text", text},
                   {"given", given}});
}

std::string AssistantEvent(const Message& message) {
  Json calls = Json::array();
  for (const Call& call : message.calls) {
    calls.push_back(
        {{"id", call.id}, {"name", call.name}, {"arguments", Verbatim(call.arguments)}});
    WriteReplay(call.replay, calls.back());
  }
  Json event = {{"type", NameOf(EventType::kMessage)},
                {"role", NameOf(MessageRole::kAssistant)},
                {"text", message.text},
                {"calls", std::move(calls)},
                {"usage", UsageJson(message.usage)},
                {"finish", kFinishNames[static_cast<int>(message.finish)]},
                {"origin", message.origin}};
  WriteReplay(message.replay, event);
  if (message.goes_on) event["goes_on"] = true;
  return DumpWithTime(std::move(event), message.usage.time);
}

std::string ResultEvent(const Call& call, const ToolResult& result, std::chrono::milliseconds took,
                        uint64_t step) {
  const Json error = {{"kind", result.error_kind}, {"message", result.error_message}};
  Json event = {{"type", NameOf(EventType::kMessage)},
                {"role", NameOf(MessageRole::kTool)},
                {"id", call.id},
                {"name", call.name},
                {"ok", result.ok()},
                {result.ok() ? "result" : "error", result.ok() ? Verbatim(result.value) : error},
                {"duration_ms", took.count()},
                {"step", step}};
  if (!result.shown.empty()) event["shown"] = Verbatim(result.shown);
  return DumpJson(event);
}

std::string SummaryEvent(const Message& summary) {
  Json words = Json::array();
  for (const std::string& text : summary.user_words) words.push_back({{"text", text}});
  return DumpWithTime({{"type", NameOf(EventType::kMessage)},
                       {"role", NameOf(MessageRole::kSummary)},
                       {"text", summary.text},
                       {"keeps", *summary.keeps},
                       {"user_words", std::move(words)},
                       {"usage", UsageJson(summary.usage)}},
                      summary.usage.time);
}

std::string ThinkingEvent(const Message& thought, const std::string& model) {
  return DumpWithTime({{"type", NameOf(EventType::kMessage)},
                       {"role", NameOf(MessageRole::kThinking)},
                       {"text", thought.text},
                       {"provider", thought.origin},
                       {"model", model},
                       {"usage", UsageJson(thought.usage)}},
                      thought.usage.time);
}

std::string EditEvent(const Message& edit) {
  return DumpJson({{"type", NameOf(EventType::kMessage)},
                   {"role", NameOf(MessageRole::kEdit)},
                   {"drops", edit.drops},
                   {"expands", edit.expands}});
}

std::string FallbackEvent(const std::string& hook, const std::string& error, uint64_t age_ms) {
  return DumpJson({{"type", NameOf(EventType::kHookFallback)},
                   {"hook", hook},
                   {"error", error},
                   {"age_ms", age_ms}});
}

std::string SwitchEvent(const std::string& provider, const std::string& model) {
  return DumpJson(
      {{"type", NameOf(EventType::kModelSwitched)}, {"provider", provider}, {"model", model}});
}

std::string SpentEvent(const std::string& purpose, const Usage& usage) {
  return DumpWithTime(
      {{"type", NameOf(EventType::kModelUsed)}, {"for", purpose}, {"usage", UsageJson(usage)}},
      usage.time);
}

std::string FailureEvent(const FailedAttempt& attempt) {
  return DumpWithTime({{"type", NameOf(EventType::kModelFailed)},
                       {"provider", attempt.provider},
                       {"model", attempt.model},
                       {"kind", attempt.is_input_refused ? "input_refused" : "provider_error"},
                       {"reason", attempt.reason}},
                      attempt.time);
}

std::string UnsavedMediaEvent(const Media& media) {
  return DumpJson({{"type", NameOf(EventType::kMediaUnsaved)},
                   {"media_type", media.media_type},
                   {"data", media.data}});
}

std::string DroppedSettingEvent(const DroppedSetting& dropped) {
  Json event = {{"type", NameOf(EventType::kModelSettingDropped)},
                {"model", dropped.model},
                {"setting", dropped.setting},
                {"reason", dropped.reason}};
  if (!dropped.instead.empty()) event["instead"] = dropped.instead;
  return DumpJson(event);
}

std::string LogEvent(const std::string& text) {
  return DumpJson({{"type", NameOf(EventType::kLog)}, {"text", text}});
}

std::string DeltaEvent(const Delta& delta) {
  return DumpJson(
      {{"type", NameOf(kDeltaTypes[static_cast<int>(delta.kind)])}, {"text", delta.text}});
}

std::string RetryEvent(unsigned attempt, const std::string& reason,
                       std::chrono::milliseconds delay) {
  return DumpJson({{"type", NameOf(EventType::kModelRetry)},
                   {"attempt", attempt},
                   {"reason", reason},
                   {"delay_ms", delay.count()}});
}

Message ReadMessageEvent(std::string_view event) {
  const Json parsed = ParseJson(event, kMaxEventDepth);
  const MessageRole role = rpc::MessageRoleNamed(TextMember(parsed, "role"));
  Message message = role == MessageRole::kAssistant ? ReadAssistant(parsed)
                    : role == MessageRole::kTool    ? ReadResult(parsed)
                                                    : Message{.text = TextMember(parsed, "text")};
  if (const Json& usage = Member(parsed, "usage"); usage.is_object()) {
    message.usage = {usage.value("input_tokens", uint64_t{0}),
                     usage.value("output_tokens", uint64_t{0})};
  }
  if (parsed.contains("given")) message.text = TextMember(parsed, "given");
  if (role == MessageRole::kUser) ReadAttachments(parsed, message);
  if (role == MessageRole::kEdit) {
    message.drops = Member(parsed, "drops").get<uint64_t>();
    message.expands = Member(parsed, "expands") == true;
    if (!message.is_edit())
      message.adjustment = std::make_shared<Adjustment>(ReadAdjustment(parsed));
  }
  message.is_note = role == MessageRole::kUser && parsed.contains("from");
  for (const Json& words : Member(parsed, "user_words"))
    message.user_words.push_back(TextMember(words, "text"));
  if (role == MessageRole::kSummary) message.keeps = Member(parsed, "keeps").get<uint64_t>();
  message.is_thought = role == MessageRole::kThinking;
  if (message.is_thought) message.origin = TextMember(parsed, "provider");
  message.run = TextMember(parsed, "run");
  return message;
}

ToolResult ReadToolValue(std::string_view value) {
  try {
    return {DumpJson(ParseJson(value))};
  } catch (const JsonError&) {
    // The value is nested too deeply, or has a number with hundreds of digits. Keeping it as a
    // string loses nothing.
    return {DumpJson(value)};
  }
}

std::string UsageText(const Usage& usage) { return DumpJson(UsageJson(usage)); }

}  // namespace splox::loop

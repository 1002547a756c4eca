// The JSON that the loop exchanges with the supervisor. EventSink in rpc/node.capnp has the shapes.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "loop/agent.h"
#include "loop/message.h"
#include "loop/providers/dialect.h"

namespace splox::loop {

std::string AgentEvent(const Agent& agent, bool scripted);

// `from` is null for a person's message, and otherwise "hook", "operation" or "node".
std::string UserEvent(const std::string& text, const char* from = nullptr);

// Records a person's message `text`, which the model receives reworded as `given`.
std::string RoutedEvent(const std::string& text, const std::string& given);

std::string AssistantEvent(const Message& message);
std::string ResultEvent(const Call& call, const ToolResult& result, std::chrono::milliseconds took,
                        uint64_t step);
std::string SummaryEvent(const Message& summary);
std::string ThinkingEvent(const Message& thought, const std::string& model);
std::string EditEvent(const Message& edit);
std::string FallbackEvent(const std::string& hook, const std::string& error, uint64_t age_ms);
std::string SwitchEvent(const std::string& provider, const std::string& model);

// Records the cost of a request whose reply is not stored.
std::string FailureEvent(const FailedAttempt& attempt);
std::string SpentEvent(const std::string& purpose, const Usage& usage);

std::string DroppedSettingEvent(const DroppedSetting& dropped);
std::string LogEvent(const std::string& text);
std::string UnsavedMediaEvent(const Media& media);
std::string DeltaEvent(const Delta& delta);
std::string RetryEvent(unsigned attempt, const std::string& reason,
                       std::chrono::milliseconds delay);

// Reads from any "message" event the parts that are sent to a model.
Message ReadMessageEvent(std::string_view event);

// Normalises a tool's return value to the same text that reading its stored event would give.
ToolResult ReadToolValue(std::string_view value);

std::string UsageText(const Usage& usage);

}  // namespace splox::loop

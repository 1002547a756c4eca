// The types of a run's events, for every program that writes or reads them.
//
// An event is a JSON object with a "type". Programs store events and pass them on as text, since
// parsing would reorder keys and round large integers. `EventSink` in rpc/node.capnp describes the
// fields of each type.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace splox::rpc {

// A newer node may send types and roles that are not listed here. They are read as kUnknown.
enum class EventType : uint8_t {
  kUnknown,
  kRunStarted,
  kRunAgent,
  kMessage,
  kRunAttachments,
  kMessageSent,
  kMessageTaken,
  kHookCalled,
  kHookFallback,
  kModelSwitched,
  kModelUsed,
  kModelFailed,
  kRunWaiting,
  kTasks,
  kAgentSpawned,
  kAgentStarted,
  kAgentFinished,
  kApprovalRequested,
  kApprovalDecided,
  kModelRetry,
  kModelSettingDropped,
  kLog,
  kArtifact,
  kMediaUnsaved,
  kCheckpointFailed,
  kRunRewound,
  kRunFinished,
  kTextDelta,
  kReasoningDelta,
  kOutputDelta,
};

// The role of a `message` event says which kind of step in the chat's history it is.
enum class MessageRole : uint8_t {
  kUnknown,
  kUser,
  kAssistant,
  kTool,
  kThinking,
  kSummary,
  kEdit,
};

inline constexpr std::pair<EventType, const char*> kEventTypeNames[] = {
    {EventType::kRunStarted, "run.started"},
    {EventType::kRunAgent, "run.agent"},
    {EventType::kMessage, "message"},
    {EventType::kRunAttachments, "run.attachments"},
    {EventType::kMessageSent, "message.sent"},
    {EventType::kMessageTaken, "message.taken"},
    {EventType::kHookCalled, "hook.called"},
    {EventType::kHookFallback, "hook.fallback"},
    {EventType::kModelSwitched, "model.switched"},
    {EventType::kModelUsed, "model.used"},
    {EventType::kModelFailed, "model.failed"},
    {EventType::kRunWaiting, "run.waiting"},
    {EventType::kTasks, "tasks"},
    {EventType::kAgentSpawned, "agent.spawned"},
    {EventType::kAgentStarted, "agent.started"},
    {EventType::kAgentFinished, "agent.finished"},
    {EventType::kApprovalRequested, "approval.requested"},
    {EventType::kApprovalDecided, "approval.decided"},
    {EventType::kModelRetry, "model.retry"},
    {EventType::kModelSettingDropped, "model.setting_dropped"},
    {EventType::kLog, "log"},
    {EventType::kArtifact, "artifact"},
    {EventType::kMediaUnsaved, "media.unsaved"},
    {EventType::kCheckpointFailed, "checkpoint.failed"},
    {EventType::kRunRewound, "run.rewound"},
    {EventType::kRunFinished, "run.finished"},
    {EventType::kTextDelta, "text.delta"},
    {EventType::kReasoningDelta, "reasoning.delta"},
    {EventType::kOutputDelta, "output.delta"},
};

inline constexpr std::pair<MessageRole, const char*> kMessageRoleNames[] = {
    {MessageRole::kUser, "user"},       {MessageRole::kAssistant, "assistant"},
    {MessageRole::kTool, "tool"},       {MessageRole::kThinking, "thinking"},
    {MessageRole::kSummary, "summary"}, {MessageRole::kEdit, "edit"},
};

// Returns the name that events use, or empty text for kUnknown.
const char* NameOf(EventType type);
const char* NameOf(MessageRole role);

EventType EventTypeNamed(std::string_view name);
MessageRole MessageRoleNamed(std::string_view name);

// The error of a run that a later supervisor has found unfinished. Its run.finished has the time of
// that discovery.
inline constexpr char kSupervisorDied[] = "the supervisor died during the run";

// A delta is a piece of a reply that the model is still writing, or of the output of a command that
// still runs. Deltas are never stored.
inline bool IsDelta(EventType type) {
  return type == EventType::kTextDelta || type == EventType::kReasoningDelta ||
         type == EventType::kOutputDelta;
}

// Whether the "usage" of such an event counts towards the totals in `run.finished`.
inline bool CountsUsage(EventType type) {
  return type == EventType::kMessage || type == EventType::kModelUsed;
}

// Returns the text of an event: its type, then the `fields` in order. Each value is JSON text.
std::string EncodeEvent(
    EventType type,
    std::initializer_list<std::pair<std::string_view, std::string_view>> fields = {});

// Reads fields from the text of an event without parsing it. Each call scans the text once and
// allocates nothing. The text must outlive the view.
class EventView {
 public:
  explicit EventView(std::string_view json) : json_(json) {}

  EventType type() const;
  MessageRole role() const;

  // The event's number within its run. It is zero for an event that is not stored.
  uint64_t seq() const;

  // How the run ended, for `run.finished` and `agent.finished`.
  std::string_view status() const;

  // Each of these returns the field as JSON text, which is empty if the event lacks the field.
  std::string_view usage_json() const;
  std::string_view calls_json() const;
  std::string_view call_id_json() const;
  std::string_view result_json() const;

 private:
  std::string_view json_;
};

}  // namespace splox::rpc

#include "rpc/run_event.h"

#include <charconv>

#include "base/json_text.h"

namespace splox::rpc {
namespace {

template <typename Table, typename Value>
const char* FindName(const Table& table, Value wanted) {
  for (const auto& [value, name] : table) {
    if (value == wanted) return name;
  }
  return "";
}

template <typename Value, typename Table>
Value FindValue(const Table& table, std::string_view wanted) {
  for (const auto& [value, name] : table) {
    if (name == wanted) return value;
  }
  return Value::kUnknown;
}

}  // namespace

const char* NameOf(EventType type) { return FindName(kEventTypeNames, type); }
const char* NameOf(MessageRole role) { return FindName(kMessageRoleNames, role); }

EventType EventTypeNamed(std::string_view name) {
  return FindValue<EventType>(kEventTypeNames, name);
}

MessageRole MessageRoleNamed(std::string_view name) {
  return FindValue<MessageRole>(kMessageRoleNames, name);
}

std::string EncodeEvent(EventType type, Members fields) {
  std::string event = ObjectText({{"type", EncodeJsonString(NameOf(type))}});
  for (const auto& [key, value] : fields) event = WithMember(std::move(event), key, value);
  return event;
}

EventType EventView::type() const { return EventTypeNamed(MemberWord(json_, "type")); }
MessageRole EventView::role() const { return MessageRoleNamed(MemberWord(json_, "role")); }

uint64_t EventView::seq() const {
  const std::string_view digits = MemberText(json_, "seq");
  uint64_t seq = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), seq);
  return seq;
}

std::string_view EventView::status() const { return MemberWord(json_, "status"); }
std::string_view EventView::usage_json() const { return MemberText(json_, "usage"); }
std::string_view EventView::calls_json() const { return MemberText(json_, "calls"); }
std::string_view EventView::call_id_json() const { return MemberText(json_, "id"); }
std::string_view EventView::result_json() const { return MemberText(json_, "result"); }

}  // namespace splox::rpc

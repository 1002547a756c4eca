#include "loop/user_messages.h"

#include "base/json_members.h"
#include "loop/events.h"
#include "rpc/run_event.h"

namespace splox::loop {

std::string WithAttachments(std::string event, std::string_view attachments) {
  if (attachments.empty()) return event;
  std::string list;
  for (const std::string_view file : ElementTexts(attachments)) {
    list += list.empty() ? "[" : ",";
    if (MemberWord(file, "media_type").empty()) {
      list +=
          ObjectText({{"path", MemberText(file, "path")}, {"bytes", MemberText(file, "bytes")}});
    } else {
      list += file;
    }
  }
  return WithMember(std::move(event), "attachments", list + "]");
}

asio::awaitable<HookAnswer> GuardInput(RunState& state, std::string& text) {
  state.incoming = text;
  HookAnswer verdict = co_await state.hooks.Ask(point::kOnInput);
  if (verdict.Is("answered")) state.incoming = text = verdict.text();
  co_return verdict;
}

asio::awaitable<std::vector<std::string>> GuardSentMessages(RunState& state,
                                                            std::vector<std::string> sent,
                                                            bool is_last_try) {
  std::vector<std::string> events;
  for (const std::string& message : sent) {
    const std::string_view id = MemberText(message, "id");
    std::string text = ParseJson(MemberText(message, "text")).get<std::string>();
    HookAnswer verdict;
    try {
      verdict = co_await GuardInput(state, text);
    } catch (const std::runtime_error& failure) {
      if (!is_last_try) throw;
      verdict = {.decision = "reject", .reason = failure.what()};
    }
    const bool is_rejected = verdict.Is("reject");
    events.push_back(rpc::EncodeEvent(
        rpc::EventType::kMessageTaken,
        {{"id", id}, {"rejected", is_rejected ? DumpJson(verdict.reason) : "null"}}));
    if (is_rejected) continue;
    events.push_back(WithAttachments(WithMember(UserEvent(text), "sent", id),
                                     MemberText(message, "attachments")));
  }
  co_return events;
}

bool AcceptEvents(RunState& state, const std::vector<std::string>& events) {
  if (events.empty()) return false;
  state.store.AppendAll(events);
  bool has_message = false;
  for (const std::string& event : events) {
    if (rpc::EventView(event).type() != rpc::EventType::kMessage) continue;
    state.window.Add(ReadMessageEvent(event));
    has_message = true;
  }
  return has_message;
}

}  // namespace splox::loop

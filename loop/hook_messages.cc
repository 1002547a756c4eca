#include "loop/hook_messages.h"

#include <algorithm>
#include <map>

namespace splox::loop {
namespace {

using Role = Message::Role;

constexpr const char* kRoleNames[] = {"user", "assistant", "tool"};

Message FromNeutral(const Json& neutral, const std::map<std::string, const Message*>& originals) {
  Message message{.text = TextMember(neutral, "content")};
  for (int i = 0; i < std::ssize(kRoleNames); ++i) {
    if (TextMember(neutral, "role") == kRoleNames[i]) message.role = Role{i};
  }
  const auto found = originals.find(TextMember(neutral, "id"));
  const Message none;
  const bool passed_on = found != originals.end() && found->second->role == message.role;
  const Message& original = passed_on ? *found->second : none;
  if (message.role == Role::kAssistant) {
    message.origin = original.origin;
    message.replay = original.replay;
    for (const Json& entry : Member(neutral, "calls")) {
      Call call{TextMember(entry, "id"), TextMember(entry, "name"),
                DumpJson(Member(entry, "args"))};
      const auto same = std::ranges::find(original.calls, call.id, &Call::id);
      if (same != original.calls.end()) call.replay = same->replay;
      message.calls.push_back(std::move(call));
    }
  } else if (message.role == Role::kUser) {
    message.images = original.images;
  } else {
    message.call_id = TextMember(neutral, "call_id");
    message.failed = original.failed;
    if (message.text.empty()) message.text = "\"\"";  // As in ResultMessage.
    for (const Json& image : Member(neutral, "images")) {
      const Json& index = Member(image, "index");
      if (index.is_number_unsigned() && index.get<size_t>() < original.images.size()) {
        message.images.push_back(original.images[index.get<size_t>()]);
      }
    }
  }
  return message;
}

// Unlike RepairHistory, this drops a call without a result: nothing was interrupted.
std::vector<Message> KeepPairs(std::vector<Message> given) {
  std::vector<Message> kept;
  for (auto step = given.begin(); step != given.end(); ++step) {
    if (step->role == Role::kTool) continue;
    std::vector<Message> results;
    if (!step->calls.empty()) {
      const auto end = std::ranges::find(step + 1, given.end(), Role::kAssistant, &Message::role);
      for (Call& call : std::exchange(step->calls, {})) {
        const auto result = std::ranges::find(step + 1, end, call.id, &Message::call_id);
        if (result == end || result->role != Role::kTool) continue;
        results.push_back(std::exchange(*result, {.role = Role::kTool}));
        step->calls.push_back(std::move(call));
      }
      // Providers refuse reasoning without the calls that it led to.
      if (results.empty()) step->replay.clear();
    }
    if (step->text.empty() && results.empty()) continue;
    kept.push_back(std::move(*step));
    std::ranges::move(results, std::back_inserter(kept));
  }
  return kept;
}

}  // namespace

Json ForHook(const Message& message) {
  Json neutral = {{"id", message.tag},
                  {"role", kRoleNames[static_cast<int>(message.role)]},
                  {"content", message.text}};
  if (message.role == Role::kAssistant) neutral["calls"] = Json::array();
  for (const Call& call : message.calls) {
    neutral["calls"].push_back(
        {{"id", call.id}, {"name", call.name}, {"args", Verbatim(call.arguments)}});
  }
  if (message.role != Role::kTool) return neutral;
  neutral["call_id"] = message.call_id;
  neutral["images"] = Json::array();
  for (size_t i = 0; i < message.images.size(); ++i) {
    neutral["images"].push_back({{"index", i}, {"media_type", message.images[i].media_type}});
  }
  return neutral;
}

std::vector<Message> FromHook(const Json& messages, std::span<const Message> window) {
  std::map<std::string, const Message*> originals;
  for (const Message& message : window) originals.emplace(message.tag, &message);
  std::vector<Message> given;
  for (const Json& neutral : messages) given.push_back(FromNeutral(neutral, originals));
  std::vector<Message> rebuilt = KeepPairs(std::move(given));
  if (rebuilt.empty() || rebuilt.front().role != Role::kUser) {
    rebuilt.insert(rebuilt.begin(), {.text = "[Earlier messages are left out.]"});
  }
  if (rebuilt.back().role == Role::kAssistant) rebuilt.push_back({.text = "Continue."});
  return rebuilt;
}

}  // namespace splox::loop

#include "loop/adjustment.h"

#include <algorithm>

#include "loop/images.h"
#include "loop/memory.h"
#include "rpc/run_event.h"

namespace splox::loop {
namespace {

uint64_t StoredCount(const Json& object, const char* key) { return object.value(key, uint64_t{0}); }

Json ReplacementJson(const Replacement& replacement) {
  Json entry = {
      {"back", replacement.back}, {"text", replacement.text}, {"images", replacement.images}};
  for (const std::string& arguments : replacement.arguments)
    entry["arguments"].push_back(Verbatim(arguments));
  if (replacement.is_withheld) entry["withheld"] = true;
  return entry;
}

Replacement ReadReplacement(const Json& entry) {
  Replacement replacement{.back = StoredCount(entry, "back"),
                          .text = TextMember(entry, "text"),
                          .images = StoredCount(entry, "images"),
                          .is_withheld = Member(entry, "withheld") == true};
  for (const Json& arguments : Member(entry, "arguments"))
    replacement.arguments.push_back(DumpJson(arguments));
  return replacement;
}

void ApplyReplacement(Message& message, const Replacement& replacement) {
  message.text = replacement.text;
  message.whole.reset();
  message.is_withheld |= replacement.is_withheld;
  for (size_t i = 0; i < std::min(message.calls.size(), replacement.arguments.size()); ++i)
    message.calls[i].arguments = replacement.arguments[i];
  const size_t kept = std::min<size_t>(replacement.images, message.images.size());
  message.images.erase(message.images.begin(), message.images.end() - static_cast<ptrdiff_t>(kept));
}

}  // namespace

Replacement Replacement::Of(const std::vector<Message>& history, size_t at) {
  const Message& message = history[at];
  Replacement same{
      .back = history.size() - 1 - at, .text = message.text, .images = message.images.size()};
  for (const Call& call : message.calls) same.arguments.push_back(call.arguments);
  return same;
}

std::string AdjustmentEvent(const Adjustment& adjustment) {
  Json event = {{"type", NameOf(rpc::EventType::kMessage)},
                {"role", NameOf(rpc::MessageRole::kEdit)},
                {"from", "node"},
                {"reason", adjustment.reason},
                {"drops", 0U},
                {"expands", false}};
  if (adjustment.keeps) event["keeps"] = *adjustment.keeps;
  for (const Replacement& replacement : adjustment.replacements)
    event["replaces"].push_back(ReplacementJson(replacement));
  if (!adjustment.replacements.empty()) event["images_before"] = adjustment.images_before;
  if (const auto& limit = adjustment.limit) {
    event["limit"] = {{"model", limit->model},
                      {"assumed_window", limit->assumed_window},
                      {"window", limit->window},
                      {"request", limit->request}};
  }
  return DumpJson(event);
}

Adjustment ReadAdjustment(const Json& event) {
  Adjustment adjustment{.images_before = StoredCount(event, "images_before")};
  if (event.contains("keeps")) adjustment.keeps = StoredCount(event, "keeps");
  for (const Json& entry : Member(event, "replaces"))
    adjustment.replacements.push_back(ReadReplacement(entry));
  if (const Json& limit = Member(event, "limit"); limit.is_object()) {
    adjustment.limit =
        LearnedLimit{TextMember(limit, "model"), StoredCount(limit, "assumed_window"),
                     StoredCount(limit, "window"), StoredCount(limit, "request")};
  }
  return adjustment;
}

void ApplyAdjustment(std::vector<Message>& history, const Adjustment& adjustment) {
  if (adjustment.keeps && *adjustment.keeps < history.size())
    SlideWindow(history, history.size() - *adjustment.keeps);
  if (!adjustment.replacements.empty()) EvictImages(history, adjustment.images_before);
  for (const Replacement& replacement : adjustment.replacements) {
    if (replacement.back < history.size())
      ApplyReplacement(history[history.size() - 1 - replacement.back], replacement);
  }
  ForgetCounts(history);
}

}  // namespace splox::loop

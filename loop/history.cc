#include "loop/history.h"

#include <algorithm>

#include "base/json_members.h"
#include "base/text.h"
#include "loop/json.h"

namespace splox::loop {
namespace {

constexpr std::string_view kImageTypes[] = {"image/png", "image/jpeg", "image/gif", "image/webp"};

std::string ReadableText(const ToolResult& result) {
  if (!result.shown.empty()) {
    const Json shown = ParseJson(result.shown);
    if (const std::string& text = TextMember(shown, "text"); !text.empty()) return text;
  }
  if (!result.ok()) return "Error (" + result.error_kind + "): " + result.error_message;
  // Some servers refuse a message without content, so the empty string keeps its quotes.
  const bool bare = result.value.starts_with('"') && result.value != "\"\"";
  return bare ? ParseJson(result.value).get<std::string>() : result.value;
}

// Returns an empty string if the entry is an image at all. FitImages looks at its content.
std::string_view FindFault(const Image& image) {
  const auto is_base64 = [](unsigned char c) { return std::isalnum(c) || c == '+' || c == '/'; };
  const std::string_view digits(image.data.data(), image.data.find_last_not_of('=') + 1);
  if (std::ranges::count(kImageTypes, image.media_type) == 0) return "not PNG, JPEG, GIF or WebP";
  if (digits.empty() || image.data.size() % 4 != 0 || !std::ranges::all_of(digits, is_base64)) {
    return "not base64";
  }
  return "";
}

// Takes the pictures out of a result's JSON, and leaves a note in place of each one's data.
std::vector<Image> TakeImages(std::string& value) {
  if (MemberText(value, "images").empty()) return {};
  Json parsed = ParseJsonOrNull(value);
  if (!Member(parsed, "images").is_array()) return {};
  std::vector<Image> images;
  for (Json& entry : parsed["images"]) {
    Image image{TextMember(entry, "media_type"), TextMember(entry, "data")};
    if (image.media_type.empty() || image.data.empty()) continue;
    const std::string fault(FindFault(image));
    entry["data"] = fault.empty() ? "[attached]" : "[not shown: " + fault + "]";
    if (fault.empty()) images.push_back(std::move(image));
  }
  value = DumpJson(parsed);
  return images;
}

Message Interrupted(const Call& call) {
  return ResultMessage(
      call.id, {.error_kind = "interrupted",
                .error_message = "The run ended before this call returned. It may have done all, "
                                 "part or none of its work, and it was not run again."});
}

}  // namespace

std::string KeepBothEnds(std::string text, size_t most) {
  if (text.size() <= most) return text;
  const size_t from = CharacterStart(text, most / 2);
  const size_t size = CharacterStart(text, text.size() - most / 2) - from;
  return text.substr(0, from) + "\n[" + std::to_string(size) + " bytes omitted]\n" +
         text.substr(from + size);
}

Message ResultMessage(std::string call_id, ToolResult result) {
  std::vector<Image> images = TakeImages(result.value);
  std::ranges::move(TakeImages(result.shown), std::back_inserter(images));
  std::string text = ReadableText(result);
  if (const std::string_view note = MemberText(result.shown, "note"); note.starts_with('"'))
    text += "\n\n" + ParseJson(note).get<std::string>();
  auto whole = text.size() > kMaxResultBytes ? std::make_shared<const std::string>(text) : nullptr;
  return {.role = Message::Role::kTool,
          .text = KeepBothEnds(std::move(text), kMaxResultBytes),
          .call_id = std::move(call_id),
          .images = std::move(images),
          .failed = !result.ok(),
          .whole = std::move(whole)};
}

size_t FirstNewMessage(const std::vector<Message>& history) {
  size_t at = history.size();
  while (at > 0 && history[at - 1].role != Message::Role::kAssistant) --at;
  return at;
}

std::vector<Message> RepairHistory(std::vector<Message> stored) {
  const auto is_result = [](const Message& m) { return m.role == Message::Role::kTool; };
  std::vector<Message> repaired;
  for (auto step = stored.begin(); step != stored.end(); ++step) {
    if (is_result(*step)) continue;
    const auto results_end = std::find_if_not(step + 1, stored.end(), is_result);
    repaired.push_back(*step);
    for (const Call& call : step->calls) {
      const auto result = std::ranges::find(step + 1, results_end, call.id, &Message::call_id);
      repaired.push_back(result == results_end ? Interrupted(call) : std::move(*result));
      if (result == results_end) repaired.back().tag = step->tag + "." + call.id;
    }
  }
  return repaired;
}

}  // namespace splox::loop

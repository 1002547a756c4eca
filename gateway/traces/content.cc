#include "gateway/traces/content.h"

#include <utility>

#include "base/text.h"
#include "rpc/run_event.h"

namespace splox::gateway::traces {
namespace {

using exact::Member, exact::TextMember;

constexpr size_t kLongestContent = 32 << 10, kMostListBytes = 256 << 10;

// Arguments stay an object, unless they have to be cut.
exact::Json CallPart(const exact::Json& call) {
  const exact::Json& arguments = Member(call, "arguments");
  const bool fits = exact::DumpJson(arguments).size() <= kLongestContent;
  return {{"type", "tool_call"},
          {"id", TextMember(call, "id")},
          {"name", TextMember(call, "name")},
          {"arguments", fits ? arguments : exact::Json(ContentText(arguments))}};
}

exact::Json PartsOf(const exact::Json& event, rpc::MessageRole role) {
  exact::Json parts = exact::Json::array();
  if (role == rpc::MessageRole::kTool) {
    parts.push_back({{"type", "tool_call_response"},
                     {"id", TextMember(event, "id")},
                     {"response", ResultText(event)}});
  }
  const std::string& text = TextMember(event, event.contains("given") ? "given" : "text");
  if (!text.empty()) parts.push_back({{"type", "text"}, {"content", CutContent(text)}});
  size_t bytes = 0;
  for (const exact::Json& call : Member(event, "calls")) {
    if (bytes > kMostListBytes) break;
    parts.push_back(CallPart(call));
    bytes += exact::DumpJson(parts.back()).size();
  }
  return parts;
}

}  // namespace

std::string CutContent(std::string text) {
  if (text.size() <= kLongestContent) return text;
  const size_t kept = CharacterStart(text, kLongestContent);
  return text.substr(0, kept) + "[... " + std::to_string(text.size() - kept) + " bytes omitted]";
}

std::string ContentText(const exact::Json& value) {
  return CutContent(value.is_string() ? value.get<std::string>() : exact::DumpJson(value));
}

std::string ResultText(const exact::Json& event) {
  if (Member(event, "ok") != true) return ContentText(Member(Member(event, "error"), "message"));
  exact::Json result = Member(event, "result");
  if (Member(result, "images").is_array()) {
    for (exact::Json& image : result["images"]) {
      if (image.contains("media_type")) image.erase("data");
    }
  }
  return ContentText(result);
}

void MessageList::Add(const exact::Json& event, const char* finish_reason) {
  if (items_.size() > kMostListBytes) return;
  const rpc::MessageRole role = rpc::MessageRoleNamed(TextMember(event, "role"));
  const bool is_input = role == rpc::MessageRole::kUser || role == rpc::MessageRole::kTool;
  exact::Json message{{"role", rpc::NameOf(is_input ? role : rpc::MessageRole::kAssistant)},
                      {"parts", PartsOf(event, role)}};
  if (finish_reason != nullptr) message["finish_reason"] = finish_reason;
  items_ += (items_.empty() ? "" : ",") + exact::DumpJson(message);
}

std::string MessageList::Take() {
  return items_.empty() ? "" : "[" + std::exchange(items_, "") + "]";
}

}  // namespace splox::gateway::traces

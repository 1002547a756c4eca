// The payload of a frame from a tool host, or from a sandbox's import of ~/tools. The supervisor
// cuts values out of the text and passes them on, so the cuts must agree with a real parser.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "base/errors.h"
#include "base/json_text.h"
#include "tests/fuzz/target.h"
#include "toolhost/projection.h"
#include "toolhost/tool_host.h"

namespace splox::fuzz {
namespace {

// Empty if it is refused.
template <typename Step>
auto Attempt(Step step) -> std::optional<decltype(step())> {
  try {
    return step();
  } catch (const std::exception&) {
    Expect(!CurrentFailure().empty(), "a refusal has a reason");
    return std::nullopt;
  }
}

bool Means(std::string_view text, const Json& value) {
  return Json::parse(text, nullptr, /*allow_exceptions=*/false) == value;
}

// MemberText finds a key only as it is written.
bool MayRespellKeys(std::string_view text) { return text.find("\\u") != std::string_view::npos; }

bool IsPlain(const std::string& key) {
  return std::ranges::all_of(key, [](char c) { return (c >= 'a' && c <= 'z') || c == '_'; });
}

void CheckUncheckedText(std::string_view text) {
  // The import socket looks for members before anything has checked the text.
  for (const std::string_view key : {"token", "tool", "args"}) {
    const std::string_view member = MemberText(text, key);
    Expect(member.empty() || (member.begin() >= text.begin() && member.end() <= text.end()),
           "a member lies within its object");
  }
  const std::string valid = ValidText(text);
  Expect(ValidText(valid) == valid && Means(EncodeJsonString(text), valid),
         "any bytes become valid text");
}

void CheckCuts(std::string_view text, const Json& whole) {
  Expect(Means(ObjectText({{"result", text}}), {{"result", whole}}), "checked text can be spliced");
  if (whole.is_array()) {
    Expect(std::ranges::equal(ElementTexts(text), whole, Means), "the elements are the parser's");
  }
  if (!whole.is_object()) return;
  for (const auto& [key, value] : whole.items()) {
    if (!IsPlain(key) || MayRespellKeys(text)) continue;
    Expect(Means(MemberText(text, key), value), "a member is the parser's");
  }
  Expect(whole.contains("value") || MemberText(text, "value").empty(), "no member is made up");
  Json more = whole;
  more["added"] = 1;
  Expect(Means(WithMember(std::string(text), "added", "1"), more), "a member can be added");
}

void CheckReply(const std::string& frame, const std::optional<Json>& whole) {
  const auto reply = Attempt([&] { return toolhost::InterpretReply(frame); });
  Expect(whole || !reply, "a reply that is no JSON is refused");
  if (!whole || MayRespellKeys(frame)) return;
  const bool has_value = whole->is_object() && whole->contains("value");
  Expect(has_value == (reply && reply->ok()), "a reply succeeds if and only if it has a value");
  if (reply && !has_value) {
    const std::set<std::string> kinds = {error_kind::kUnknownTool, error_kind::kInvalidArguments,
                                         error_kind::kDenied, error_kind::kFailed,
                                         toolhost::kStale};
    Expect(kinds.contains(reply->kind), "a tool host cannot choose another kind of error");
  }
  if (!has_value) return;
  Expect(Means(reply->text, whole->at("value")), "the value is passed on unchanged");
  for (const std::string_view entry : ElementTexts(reply->text)) {
    const auto tool = Attempt([&] { return toolhost::ParseTool(entry); });
    Expect(!tool || Means(tool->schema_text, *tool->schema),
           "the schema that a model is shown is the one that its calls are checked against");
  }
}

}  // namespace

void TestInput(std::string_view input) {
  CheckUncheckedText(input);
  const auto whole = Attempt([&] { return ParseJson(input); });
  const auto checked = Attempt([&] { return CheckJson(input), true; });
  Expect(whole.has_value() == checked.has_value(), "checking and parsing accept the same texts");
  if (whole) CheckCuts(input, *whole);
  CheckReply(std::string(input), whole);
}

}  // namespace splox::fuzz

#include "supervisor/tenants/json_place.h"

#include <algorithm>

namespace splox {
namespace {

constexpr std::string_view kNamesInRecords[] = {
    "agent",  "approval", "artifact", "call",        "call_id", "case",        "chat", "checkpoint",
    "child",  "decision", "defined",  "earlier_run", "finish",  "first",       "for",  "from",
    "hook",   "id",       "kind",     "media_type",  "model",   "name",        "node", "operations",
    "origin", "parent",   "path",     "place",       "program", "provider",    "role", "run",
    "runs",   "sandbox",  "status",   "then",        "tool",    "tool_choice", "type"};
constexpr std::string_view kTextInRecords[] = {"args", "arguments", "result", "rows", "shown"};
constexpr std::string_view kTextInSchemas[] = {"$comment", "default", "description", "examples",
                                               "title"};
constexpr std::string_view kTextInDeclarations[] = {
    "description",      "message",       "problems",  "prompt",
    "summarize_prompt", "system_prompt", "tool_notes"};
constexpr std::string_view kPropertyLists[] = {"$defs", "definitions", "patternProperties",
                                               "properties"};
constexpr std::string_view kModelChoices[] = {"model", "provider", "text_llm_endpoint_id",
                                              "text_llm_model", "text_llm_provider"};

}  // namespace

JsonPlace PlaceOfMember(JsonPlace object, std::string_view key) {
  using enum JsonPlace;
  const auto is_among = [key](const auto& keys) { return std::ranges::count(keys, key) > 0; };
  switch (object) {
    case kText:
      return key == "images" ? kImages : kText;
    case kImages:
      // A picture's base64 counts as a name, because a short secret can occur in it by chance.
      return key == "data" || key == "media_type" ? kName : kText;
    case kAttachments:
      return key == "data" ? kFileData : kName;
    case kHookAnswers:
      if (is_among(kModelChoices)) return kModelChoice;
      if (key == "input_schema" || key == "generation") return kSchema;
      [[fallthrough]];
    case kRecord:
      if (key == "replay") return kSigned;
      if (key == "attachments" && object == kRecord) return kAttachments;
      if (is_among(kNamesInRecords)) return kName;
      return is_among(kTextInRecords) ? kText : object;
    case kSchema:
      if (is_among(kPropertyLists)) return kProperties;
      return is_among(kTextInSchemas) ? kText : kSchema;
    case kProperties:
      return kSchema;
    case kDeclaration:
      if (is_among(kModelChoices)) return kModelChoice;
      if (key.ends_with("_schema")) return kSchema;
      return is_among(kTextInDeclarations) ? kText : kDeclaration;
    case kName:
    case kFileData:
    case kModelChoice:
      // This key usually holds a name, but here it holds an object, which is treated as a record.
      return PlaceOfMember(kRecord, key);
    case kSigned:
      break;
  }
  return kSigned;
}

bool HoldsText(JsonPlace place) {
  using enum JsonPlace;
  return place == kText || place == kImages || place == kRecord || place == kHookAnswers;
}

}  // namespace splox

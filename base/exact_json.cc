#include "base/exact_json.h"

namespace splox::exact {

Json ParseJson(std::string_view text, size_t max_depth) {
  return json_codec::Parse<Json>(text, max_depth);
}

Json ParseJsonOrNull(std::string_view text) {
  try {
    return ParseJson(text);
  } catch (const JsonError&) {
    return nullptr;
  }
}

std::string DumpJson(const Json& value) { return json_codec::Write(value); }

Json Verbatim(std::string_view text) { return json_codec::Verbatim<Json>(text); }

const Json& Member(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

const std::string& TextMember(const Json& object, std::string_view key) {
  static const std::string kEmpty;
  const Json& member = Member(object, key);
  return member.is_string() ? member.get_ref<const std::string&>() : kEmpty;
}

}  // namespace splox::exact

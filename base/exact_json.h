// JSON values that keep the order of keys and every digit of an integer. Finding a key takes linear
// time, so use base/json_text.h for values that a sandbox may have made huge.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/json_codec.h"

namespace splox::exact {

using Json = nlohmann::ordered_json;

using JsonError = json_codec::Error;

inline constexpr size_t kMaxJsonDepth = json_codec::kMostDepth;

// Throws a JsonError that says where the text is invalid. An integer beyond 64 bits becomes a
// Verbatim value.
Json ParseJson(std::string_view text, size_t max_depth = kMaxJsonDepth);

// Null if `text` is not JSON.
Json ParseJsonOrNull(std::string_view text);

// Writes the value on one line. Bytes that are not UTF-8 become U+FFFD.
std::string DumpJson(const Json& value);

// A value that DumpJson writes as `text`, which must be JSON.
Json Verbatim(std::string_view text);

// These return null, or an empty string, unless `object` is an object with such a member.
const Json& Member(const Json& object, std::string_view key);
const std::string& TextMember(const Json& object, std::string_view key);

}  // namespace splox::exact

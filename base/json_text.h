// Handles JSON that comes from or goes to a sandbox or a client, either as a value with sorted keys
// or as text that is passed on unparsed. For values that keep the order of keys, see
// base/exact_json.h.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace splox {

// Not ordered_json, which takes quadratic time over an object with many keys.
using Json = nlohmann::json;

// Invalid UTF-8 becomes U+FFFD.
std::string Dump(const Json& value);
std::string EncodeJsonString(std::string_view text);
std::string ValidText(std::string_view bytes);

// These fail with the cause if the text is invalid, or is nested deeply enough to overflow the
// stack later. ParseJson also refuses more values than the supervisor can afford to hold.
Json ParseJson(std::string_view text);
void CheckJson(std::string_view text);

// The functions below work on JSON as text. JSON that is only passed on is not parsed, because that
// would reorder keys and round integers beyond 64 bits.

// Adds `"key": value` to the text of an object.
std::string WithMember(std::string object, std::string_view key, std::string_view value);

// Replaces the value of the member `key`. An object without that member stays as it is.
void ReplaceMember(std::string& object, std::string_view key, std::string_view value);

using Members = std::initializer_list<std::pair<std::string_view, std::string_view>>;
std::string ObjectText(Members members);

// Returns the text of a member's value, or nothing if the object has no such member. If `object` is
// not valid JSON, the result is some part of it.
std::string_view MemberText(std::string_view object, std::string_view key);

// Returns the characters between the quotes of a string member, or empty text if the member is no
// string. Escapes are not decoded, so use it only for fixed words such as a type or a status.
std::string_view MemberWord(std::string_view object, std::string_view key);

// Returns the text of each element. `array` must be valid JSON.
std::vector<std::string_view> ElementTexts(std::string_view array);

}  // namespace splox

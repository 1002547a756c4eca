// JSON that comes from a sandbox or a client, or goes to one: as a value with sorted keys, or as
// text that is passed on unparsed. base/exact_json.h has the kind of value that keeps the order.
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

// Fails with the cause, also for nesting deep enough to overflow the stack later. ParseJson also
// refuses more values than the supervisor can afford to hold.
Json ParseJson(std::string_view text);
void CheckJson(std::string_view text);

// What is only passed on stays text: parsing would reorder keys, and round integers beyond 64 bits.

// Adds `"key": value` to the text of an object.
std::string WithMember(std::string object, std::string_view key, std::string_view value);

// Gives a member another value. Without one of that key, the object stays as it is.
void ReplaceMember(std::string& object, std::string_view key, std::string_view value);

using Members = std::initializer_list<std::pair<std::string_view, std::string_view>>;
std::string ObjectText(Members members);

// A member's value, from the text of an object. Empty if there is none. From invalid text, it is
// some part of that.
std::string_view MemberText(std::string_view object, std::string_view key);

// Returns the characters between the quotes of a string member, or empty text if the member is no
// string. Escapes are not decoded, so use it only for fixed words such as a type or a status.
std::string_view MemberWord(std::string_view object, std::string_view key);

// The elements, from the text of a valid array.
std::vector<std::string_view> ElementTexts(std::string_view array);

}  // namespace splox

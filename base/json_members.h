// Reads and changes the members of a JSON text without parsing it. JSON that is only passed on is
// handled in this way, because parsing would reorder keys and round integers beyond 64 bits.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox {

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

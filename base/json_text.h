// Handles JSON that comes from or goes to a sandbox or a client, either as a value with sorted keys
// or as text that is passed on unparsed (base/json_members.h). For values that keep the order of
// keys, see base/exact_json.h.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/json_members.h"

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

}  // namespace splox

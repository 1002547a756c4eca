// Text and bytes, as URLs and JSON carry them.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace splox::gateway {

std::string FromPercent(std::string_view text);
std::map<std::string, std::string> ReadQuery(std::string_view query);

std::string ToBase64(std::string_view bytes);
std::string FromBase64(std::string_view text);

std::string Sha256(std::string_view bytes);

// In a time that tells nothing of `secret`.
bool IsSecret(std::string_view given, std::string_view secret);

}  // namespace splox::gateway

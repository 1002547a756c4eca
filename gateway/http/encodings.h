// Encodes and decodes text for HTTP: percent escapes, queries, base64 and SHA-256.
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

// Compares the two in a time that reveals nothing about `secret`.
bool MatchesSecret(std::string_view given, std::string_view secret);

}  // namespace splox::gateway

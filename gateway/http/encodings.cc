#include "gateway/http/encodings.h"

#include <kj/encoding.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <sstream>

namespace splox::gateway {
namespace {

kj::ArrayPtr<const char> CharsOf(std::string_view text) { return {text.data(), text.size()}; }

template <typename Text>
std::string TextOf(const Text& text) {
  return {text.begin(), text.end()};
}

}  // namespace

std::string FromPercent(std::string_view text) {
  return TextOf(kj::decodeUriComponent(CharsOf(text)));
}

std::map<std::string, std::string> ReadQuery(std::string_view query) {
  std::map<std::string, std::string> values;
  std::istringstream pairs((std::string(query)));
  for (std::string pair; std::getline(pairs, pair, '&');) {
    std::ranges::replace(pair, '+', ' ');
    const size_t equals = std::min(pair.find('='), pair.size());
    values.emplace(FromPercent(pair.substr(0, equals)),
                   FromPercent(pair.substr(std::min(equals + 1, pair.size()))));
  }
  return values;
}

std::string ToBase64(std::string_view bytes) {
  return TextOf(kj::encodeBase64(CharsOf(bytes).asBytes()));
}
std::string FromBase64(std::string_view text) { return TextOf(kj::decodeBase64(CharsOf(text))); }

std::string Sha256(std::string_view bytes) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(CharsOf(bytes).asBytes().begin(), bytes.size(), digest);
  return {std::begin(digest), std::end(digest)};
}

bool MatchesSecret(std::string_view given, std::string_view secret) {
  return !secret.empty() &&
         CRYPTO_memcmp(Sha256(given).data(), Sha256(secret).data(), SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace splox::gateway

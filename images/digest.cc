#include "images/digest.h"

#include <kj/encoding.h>
#include <openssl/sha.h>

#include "base/errors.h"

namespace splox::images {

Digest::Digest() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!state_ || EVP_DigestInit(state_.get(), EVP_sha256()) != 1) Fail("OpenSSL lacks SHA-256");
}

Digest& Digest::Add(std::string_view bytes) {
  EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Digest::Finish() {
  kj::byte sum[SHA256_DIGEST_LENGTH];
  EVP_DigestFinal(state_.get(), sum, nullptr);
  return std::string("sha256:") + kj::encodeHex(sum).cStr();
}

}  // namespace splox::images

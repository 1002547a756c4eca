// Computes SHA-256 digests, in the form that OCI images use.
#pragma once

#include <openssl/evp.h>

#include <memory>
#include <string>
#include <string_view>

namespace splox::images {

class Digest {
 public:
  Digest();

  Digest& Add(std::string_view bytes);

  // "sha256:" and the hexadecimal digits. Call it once.
  std::string Finish();

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state_;
};

inline std::string DigestOf(std::string_view bytes) { return Digest().Add(bytes).Finish(); }

}  // namespace splox::images

#pragma once

#include <openssl/x509.h>

#include <memory>
#include <string>
#include <vector>

namespace splox::rpc {

// A certificate authority with a P-256 key. All text is PEM.
class Authority {
 public:
  explicit Authority(const std::string& name = "splox-node authority");  // A new one.
  Authority(const std::string& key, const std::string& certificate);

  std::string Key() const;
  std::string Certificate() const;

  // An identity, as rpc/tls.h reads it: a node's with `hosts`, and a client's without.
  std::string Issue(const std::string& name, const std::vector<std::string>& hosts, int days) const;

 private:
  std::shared_ptr<EVP_PKEY> key_;
  std::shared_ptr<X509> certificate_;
};

}  // namespace splox::rpc

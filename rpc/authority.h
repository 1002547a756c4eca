// Issues the TLS certificates that a node and its clients use.
#pragma once

#include <openssl/x509.h>

#include <memory>
#include <string>
#include <vector>

namespace splox::rpc {

// A certificate authority with a P-256 key. All text is PEM.
class Authority {
 public:
  // Generates a new authority.
  explicit Authority(const std::string& name = "splox-node authority");
  Authority(const std::string& key, const std::string& certificate);

  std::string Key() const;
  std::string Certificate() const;

  // Returns an identity in the form that rpc/tls.h reads. It is a node's identity if `hosts` has
  // any names, and otherwise a client's.
  std::string Issue(const std::string& name, const std::vector<std::string>& hosts, int days) const;

 private:
  std::shared_ptr<EVP_PKEY> key_;
  std::shared_ptr<X509> certificate_;
};

}  // namespace splox::rpc

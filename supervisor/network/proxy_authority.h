// Issues the certificates with which the proxy answers a sandbox's HTTPS requests.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

namespace splox::rpc {
class Authority;
}

namespace splox::network {

// The authority that sandboxes trust, so that the proxy can put secrets in their requests.
class ProxyAuthority {
 public:
  // `shown` is the directory that sandboxes have at /run/splox.
  ProxyAuthority(std::filesystem::path key_file, std::filesystem::path shown);

  // What makes programs trust it, besides the host's authorities. The first use makes it.
  std::map<std::string, std::string> Variables();

  // PEM of a key and a certificate.
  const std::string& IdentityFor(const std::string& host);

 private:
  struct Issued {
    std::string identity;
    int64_t at = 0;
  };

  const rpc::Authority& Open();

  const std::filesystem::path key_file_;
  const std::filesystem::path shown_;
  std::shared_ptr<rpc::Authority> authority_;
  std::map<std::string, Issued> issued_;
};

}  // namespace splox::network

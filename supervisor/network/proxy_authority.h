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

  // Returns the environment variables that make programs trust this authority and the host's. The
  // first use creates the authority.
  std::map<std::string, std::string> Variables();

  // Returns a private key and a certificate for that host, as PEM.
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

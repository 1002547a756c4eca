#include "supervisor/network/upstream_proxy.h"

#include <kj/encoding.h>

#include <algorithm>
#include <sstream>

#include "base/errors.h"

namespace splox::network {
namespace {

constexpr uint16_t kHttpPort = 80;

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = getenv(name); value != nullptr && *value != '\0') return value;
  }
  return "";
}

bool IsExempt(const Rule& destination) {
  std::string list = FirstVariable({"no_proxy", "NO_PROXY"});
  std::ranges::replace(list, ',', ' ');
  std::istringstream entries(list);
  Rules exempt;
  for (std::string entry; entries >> entry;) {
    // Other programs skip an entry that they cannot read, too.
    kj::runCatchingExceptions([&] {
      Rule rule = Rule::Parse(entry.substr(entry.starts_with('.') ? 1 : 0));
      exempt.push_back(rule);
      rule.name.insert(0, "*.");
      exempt.push_back(rule);
    });
  }
  return AnyCovers(exempt, destination);
}

}  // namespace

std::optional<UpstreamProxy> UpstreamProxyFor(const Rule& destination) {
  std::string url = destination.port == kHttpPort ? FirstVariable({"http_proxy", "HTTP_PROXY"})
                                                  : FirstVariable({"https_proxy", "HTTPS_PROXY"});
  if (url.empty()) url = FirstVariable({"all_proxy", "ALL_PROXY"});
  if (url.empty() || IsExempt(destination)) return std::nullopt;

  if (url.starts_with("http://")) url.erase(0, url.find("//") + 2);
  if (url.ends_with('/')) url.pop_back();
  const size_t at = url.rfind('@');
  Rule proxy;
  // The failure must not quote the URL, which may hold a password.
  if (url.find("://") != std::string::npos ||
      kj::runCatchingExceptions([&] { proxy = Rule::Parse(url.substr(at + 1)); }) != nullptr) {
    Fail("the proxy in the node's environment is not http://[USER:PASSWORD@]HOST[:PORT]");
  }
  std::string authorization;
  if (at != std::string::npos) {
    const auto credentials = kj::decodeBinaryUriComponent({url.data(), at});
    authorization = kj::str("Basic ", kj::encodeBase64(credentials)).cStr();
  }
  return UpstreamProxy{proxy.Host(), proxy.port != 0 ? proxy.port : kHttpPort, authorization};
}

}  // namespace splox::network

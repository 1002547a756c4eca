#include "gateway/egress/resolvers.h"

#include <netdb.h>

#include <sstream>

namespace splox::gateway {
namespace {

bool IsNumericAddress(const std::string& text) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST};
  addrinfo* parsed = nullptr;
  if (getaddrinfo(text.c_str(), nullptr, &hints, &parsed) != 0) return false;
  freeaddrinfo(parsed);
  return true;
}

}  // namespace

std::vector<std::string> ReadResolvers(std::istream& settings) {
  std::vector<std::string> addresses;
  for (std::string line; std::getline(settings, line);) {
    std::string key, address;
    std::istringstream{line} >> key >> address;
    if (key == "nameserver" && IsNumericAddress(address)) addresses.push_back(address);
  }
  if (addresses.empty()) addresses.emplace_back("127.0.0.1");
  return addresses;
}

}  // namespace splox::gateway

// The host's resolv.conf, which is all that the DNS relay parses. It passes messages on unread.
#include "gateway/egress/resolvers.h"

#include <arpa/inet.h>

#include <sstream>

#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

std::vector<std::string> Read(const std::string& text) {
  std::istringstream settings(text);
  return gateway::ReadResolvers(settings);
}

bool IsAddress(const std::string& text) {
  in_addr v4;
  in6_addr v6;
  return inet_aton(text.c_str(), &v4) != 0 ||
         inet_pton(AF_INET6, text.substr(0, text.find('%')).c_str(), &v6) == 1;
}

}  // namespace

void TestInput(std::string_view input) {
  const std::vector<std::string> resolvers = Read(std::string(input));
  Expect(!resolvers.empty(), "there is a resolver to ask");
  std::string rewritten, with_crlf;
  for (const std::string& address : resolvers) {
    Expect(IsAddress(address), "each resolver is an address");
    rewritten += "#nameserver 192.0.2.9\nnameserver\t" + address + " # a comment\n";
  }
  for (const char c : input) with_crlf += c == '\n' ? "\r\n" : std::string(1, c);
  Expect(Read(rewritten) == resolvers, "resolvers that are written again are read unchanged");
  Expect(Read(with_crlf) == resolvers, "line ends make no difference");
}

}  // namespace splox::fuzz

#include "supervisor/config/git_address.h"

#include <kj/encoding.h>

#include <algorithm>
#include <filesystem>

#include "base/ascii.h"
#include "base/errors.h"

namespace splox::git {
namespace {

constexpr size_t kLongestAddress = 4096;
constexpr auto kNowhere = std::string_view::npos;

constexpr std::pair<std::string_view, std::string_view> kSchemesAndPorts[] = {{"https://", ":443"},
                                                                              {"http://", ":80"}};

std::string Decoded(std::string_view text) {
  const auto decoded = kj::decodeUriComponent(kj::arrayPtr(text.data(), text.size()));
  if (decoded.hadErrors) Fail("the address has a % without two hexadecimal digits");
  return {decoded.begin(), decoded.size()};
}

std::string Encoded(const std::string& part) {
  return kj::encodeUriPath(kj::arrayPtr(part.data(), part.size()).asBytes()).cStr();
}

void RefuseControls(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    Fail("the address holds a control character");
  }
}

std::string NormalPath(std::string_view path, bool of_url) {
  RefuseControls(path);
  std::string normal;
  for (const std::filesystem::path& element : std::filesystem::path(path).relative_path()) {
    const std::string part = of_url ? Decoded(element.native()) : element.native();
    RefuseControls(part);
    if (part == "." || part == "..")
      Fail("the address has a part \".\" or \"..\". Write it without.");
    if (of_url && part.find_first_of("/\\%?#;") != kNowhere) {
      Fail("a part of the URL's path holds one of / \\ % ? # ; which a repository's cannot");
    }
    if (!part.empty()) normal += "/" + (of_url ? Encoded(part) : part);
  }
  return normal;
}

std::string NormalHost(std::string_view authority, std::string_view default_port) {
  std::string host = Lowercase(authority);
  if (host.empty() ||
      host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") != kNowhere) {
    Fail("the URL's host is not a name or an address, with an optional port");
  }
  if (host.ends_with(default_port)) host.resize(host.size() - default_port.size());
  return host;
}

}  // namespace

std::string NormalAddress(std::string_view text) {
  if (text.size() > kLongestAddress) Fail("the address is longer than 4096 bytes");
  if (text.starts_with("file:///")) return NormalAddress(Decoded(text.substr(7)));
  if (IsLocal(text)) {
    const std::string path = NormalPath(text, false);
    return path.empty() ? "/" : path;
  }
  for (const auto& [scheme, port] : kSchemesAndPorts) {
    if (!Lowercase(text).starts_with(scheme)) continue;
    text.remove_prefix(scheme.size());
    const std::string_view authority = text.substr(0, text.find('/'));
    if (authority.find('@') != kNowhere) {
      Fail(
          "the URL holds a user name or password. Leave that out: credentials belong in "
          "[remotes.NAME] of the node's config, which keeps them outside sandboxes.");
    }
    const std::string host = NormalHost(authority, port);
    return std::string(scheme) + host + NormalPath(text.substr(authority.size()), true);
  }
  Fail(
      "a repository's address is an https:// or http:// URL, or an absolute path on the node's "
      "host. For one that you reach by ssh, use its https URL and a token.");
}

bool IsBelow(const std::string& address, const std::string& prefix) {
  return prefix == "/" ? IsLocal(address) : (address + "/").starts_with(prefix + "/");
}

bool IsSame(std::string_view a, std::string_view b) {
  for (std::string_view* address : {&a, &b}) {
    if (!IsLocal(*address) && address->ends_with(".git") && std::ranges::count(*address, '/') > 2) {
      address->remove_suffix(4);
    }
  }
  return a == b;
}

}  // namespace splox::git

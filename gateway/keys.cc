#include "gateway/keys.h"

#include <strings.h>

#include <algorithm>

namespace splox::gateway {

rpc::Sandbox::Client Key::GetSandbox(const std::string& name) {
  auto request = node.getSandboxRequest();
  request.setName(AsText(name));
  return request.send().getSandbox();
}

void Keys::Use(capnp::List<rpc::Key>::Reader keys) {
  for (Key& known : keys_) known.secret.clear();
  for (const auto key : keys) {
    const auto known = std::ranges::find_if(keys_, [&](const Key& each) {
      return AsText(each.client) == key.getClient() && AsText(each.tenant) == key.getTenant();
    });
    if (known != keys_.end()) {
      known->secret = key.getSecret();
    } else {
      keys_.push_back({key.getClient(), key.getSecret(), key.getTenant(), key.getNode()});
    }
  }
}

std::vector<Key*> Keys::all() {
  std::vector<Key*> valid;
  for (Key& key : keys_) {
    if (!key.is_revoked()) valid.push_back(&key);
  }
  return valid;
}

std::string_view Keys::GivenIn(const Exchange& exchange) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string& given = exchange.Header("X-API-Key");
  const std::string& authorization = exchange.Header("Authorization");
  if (!given.empty() || strncasecmp(authorization.c_str(), kScheme.data(), kScheme.size()) != 0)
    return given;
  return std::string_view(authorization).substr(kScheme.size());
}

asio::awaitable<Key*> Keys::Of(Exchange& exchange) {
  const std::string_view given = GivenIn(exchange);
  co_await guesses_.Delay(exchange, given);
  const auto found = std::ranges::find_if(
      keys_, [&](const Key& key) { return !key.is_revoked() && MatchesSecret(given, key.secret); });
  guesses_.Note(exchange, given, found != keys_.end());
  if (found != keys_.end()) {
    exchange.AssignTo(found->tenant);
    exchange.connection().is_revoked = [&key = *found, secret = found->secret] {
      return key.secret != secret;
    };
    co_return &*found;
  }
  exchange.AddHeader("WWW-Authenticate", "Bearer");
  throw HttpError(401, given.empty()
                           ? "send a key of the node's config, as `Authorization: Bearer KEY`."
                           : "the node's config has no such key. A key that has been added since "
                             "needs `splox-node reload`.");
}

}  // namespace splox::gateway

#include "gateway/e2b/network.h"

#include <algorithm>

#include "rpc/wire.h"

namespace splox::gateway::e2b {
namespace {

constexpr char kAllTraffic[] = "0.0.0.0/0";

kj::Promise<void> ChangeRules(TrackedSandbox& box, const std::vector<std::string>& allow,
                              const std::vector<std::string>& revoke) {
  auto request = box.sandbox.changeNetworkRequest();
  request.setNetwork(allow.empty() ? rpc::Network::NONE : rpc::Network::ALLOW);
  const auto fill = [](const std::vector<std::string>& rules, auto list) {
    for (size_t i = 0; i < rules.size(); ++i) list.set(i, AsText(rules[i]));
  };
  fill(allow, request.initAllow(allow.size()));
  if (!allow.empty()) fill(revoke, request.initRevoke(revoke.size()));
  return request.send().ignoreResult();
}

}  // namespace

Json ReadNetwork(const Json& network, const Json& internet) {
  for (const char* option : {"rules", "egressProxy", "maskRequestHost", "httpsPorts"}) {
    if (Member(network, option).empty()) continue;
    throw HttpError(400, std::string("this node has no network option ") + option +
                             ". Its operator can put secrets into requests, and name a proxy.");
  }
  Json kept = Json::object();
  for (const char* list : {"allowOut", "denyOut"}) {
    const Json& rules = Member(network, list);
    if (rules.is_null()) continue;
    if (!rules.is_array() || !std::ranges::all_of(rules, &Json::is_string)) {
      throw HttpError(400, std::string(list) + " must be a list of texts.");
    }
    kept[list] = rules;
  }
  if (!std::ranges::all_of(Member(kept, "denyOut"),
                           [](auto& rule) { return rule == kAllTraffic; })) {
    throw HttpError(400,
                    "this node's rules only allow. Deny 0.0.0.0/0, and list the rest in allowOut.");
  }
  if (Member(network, "allowPublicTraffic") == false) kept["allowPublicTraffic"] = false;
  if (internet.is_boolean()) kept["internet"] = internet;
  return kept;
}

asio::awaitable<void> ApplyNetwork(SandboxPtr box, bool by_default) {
  const Json network = Member(box->note, "network");
  const Json& internet = Member(network, "internet");
  std::vector<std::string> allow, revoke;
  for (const Json& rule : Member(network, "allowOut"))
    allow.push_back(rule == kAllTraffic ? "*" : rule);
  const bool is_open =
      (internet.is_null() ? by_default : internet == true) && Member(network, "denyOut").empty();
  if (is_open) allow.emplace_back("*");

  const auto inspected = co_await rpc::Await(box->sandbox.inspectRequest().send());
  box->Sample(inspected.getInfo());
  for (const auto rule : inspected.getInfo().getSpec().getAllow()) {
    if (std::ranges::count(allow, FromWire(rule)) == 0) revoke.push_back(rule);
  }
  try {
    co_return co_await rpc::Await(ChangeRules(*box, allow, revoke));
  } catch (const kj::Exception&) {
    if (!is_open || !internet.is_null() || box->key.tenant.empty()) throw;
  }
  // Try again without the whole internet, which the tenant did not ask for and may not be granted.
  allow.pop_back();
  co_await rpc::Await(ChangeRules(*box, allow, revoke));
}

}  // namespace splox::gateway::e2b

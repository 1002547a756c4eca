#include "supervisor/api/clients/sessions.h"

#include <capnp/rpc-twoparty.h>

#include "base/clock.h"
#include "base/log.h"
#include "supervisor/api/clients/metered_stream.h"
#include "supervisor/api/servers/node_server.h"
#include "supervisor/sandboxes/audit_entry.h"

namespace splox {
namespace {

constexpr size_t kMostBytesInCalls = 128 << 20;  // Beyond that, the next call is not read yet.
constexpr double kTurnAwaySeconds = 2;
constexpr double kFarewellSeconds = 0.05;

// Strangers must not be able to push real entries out of the audit log.
constexpr size_t kMostRefusalsASecond = 5;

}  // namespace

Sessions::Sessions(Node& node) : node_(node), last_left_at_(NowMilliseconds()) {}

ClientPtr Sessions::NewClient(std::string name, std::string tenant) {
  auto client = std::make_shared<Client>(Client{std::move(name), std::move(tenant)});
  if (!client->admin()) {
    client->usage = of_tenants_.try_emplace(client->tenant, client->usage).first->second;
  }
  return client;
}

Task<void> Sessions::Serve(capnp::MessageStream& stream, ClientPtr client) {
  ++count_;
  auto left = kj::newPromiseAndFulfiller<void>();
  KJ_DEFER(--count_; last_left_at_ = NowMilliseconds(); left.fulfiller->fulfill());
  rpc::Node::Client root = ServeNode(node_, client, kj::mv(left.promise));
  co_await Converse(stream, client, kj::mv(root));
}

Task<void> Sessions::TurnAway(capnp::MessageStream& stream, ClientPtr client, std::string why) {
  RecordRefusal(client->name, why, client->tenant);
  capnp::Capability::Client broken(capnp::newBrokenCap(why.c_str()));
  auto told = Converse(stream, client, kj::mv(broken)).Promise();
  co_await node_.loop.Within(kTurnAwaySeconds, kj::mv(told));
}

Task<void> Sessions::Converse(capnp::MessageStream& stream, ClientPtr client,
                              capnp::Capability::Client root) {
  kj::Own<capnp::TwoPartyVatNetwork> network;
  MeteredStream metered(node_.loop, stream, *client->usage, [&network] {
    return network.get() == nullptr ? 0 : network->getCurrentQueueSize();
  });
  capnp::ReaderOptions options;
  options.traversalLimitInWords = MeteredStream::kLargestMessage / sizeof(capnp::word);
  network = kj::heap<capnp::TwoPartyVatNetwork>(metered, /*maxFdsPerMessage=*/1,
                                                capnp::rpc::twoparty::Side::SERVER, options);
  KJ_DEFER(network = nullptr);  // The network must be destroyed before its stream.
  auto system = capnp::makeRpcServer(*network, kj::mv(root));
  system.setFlowLimit(kMostBytesInCalls / sizeof(capnp::word));
  co_await network->onDisconnect().exclusiveJoin(metered.WhenOver());
  if (metered.refusal().empty()) co_return;
  RecordRefusal(client->name, metered.refusal(), client->tenant);
  co_await node_.loop.After(kFarewellSeconds);  // This lets the reason reach the client.
}

void Sessions::RecordRefusal(const std::string& client, const std::string& why,
                             const std::string& tenant) {
  const int64_t second = NowMilliseconds() / 1000;
  if (std::exchange(refusal_second_, second) != second) refusals_ = 0;
  if (++refusals_ > kMostRefusalsASecond) return;
  log::Warning("refused the connection of ", client, ": ", why);
  // Strangers count as one tenant, so that they push only each other's entries out of the log.
  AuditEntry(client, "connect")
      .CausedBy(tenant.empty() ? "(strangers)" : tenant)
      .Add("refused", why)
      .WriteTo(node_.audit);
}

}  // namespace splox

#include "supervisor/api/clients/tls_listener.h"

#include <algorithm>

#include "base/config_advice.h"
#include "base/log.h"
#include "base/wording.h"
#include "rpc/tls.h"
#include "supervisor/api/clients/rationed_stream.h"
#include "supervisor/sandboxes/audit_entry.h"

namespace splox {
namespace {

constexpr double kHandshakeSeconds = 10;
constexpr size_t kMostHandshakes = 256;
constexpr size_t kMostConnectionsEach = 256;

}  // namespace

TlsListener::TlsListener(Node& node, Sessions& sessions)
    : node_(node),
      sessions_(sessions),
      tls_(rpc::LoadIdentity(ReadOperatorFile(node.config.identity), node.config.identity,
                             rpc::Side::kNode)) {
  const std::string& listen = node.config.listen;
  try {
    auto& network = node.loop.io().provider->getNetwork();
    const rpc::Address address = rpc::ParseAddress(listen);
    port_ = network.parseAddress(address.Text().c_str()).wait(node.loop.io().waitScope)->listen();
    address_ = rpc::Address{address.host, static_cast<uint16_t>(port_->getPort())}.Text();
  } catch (...) {
    Fail("cannot listen at " + Quoted(listen) +
         ", as [rpc] asks: " + rpc::PlainReason(CurrentFailure()));
  }
}

void TlsListener::StartAccepting() { accepting_ = AcceptAll().Promise().eagerlyEvaluate(nullptr); }

void TlsListener::StopListening() {
  accepting_ = nullptr;
  port_ = nullptr;
}

Task<void> TlsListener::AcceptAll() {
  for (int accepted = 1;; ++accepted) {
    bool failed = false;
    try {
      auto plain = co_await port_->acceptAuthenticated();
      node_.loop.Detach(Serve(kj::mv(plain)));
    } catch (...) {
      log::Warning("cannot accept a connection: ", CurrentFailure());
      failed = true;
    }
    // A stream of connections must leave the loop time for everything else.
    const double pause = failed ? 0.1 : 0.001;
    if (failed || accepted % 8 == 0) co_await node_.loop.After(pause);
  }
}

// If too many handshakes are open, the oldest is dropped, so that silent peers lock nobody out.
Task<kj::AuthenticatedStream> TlsListener::ShakeHands(kj::AuthenticatedStream plain) {
  if (handshakes_.size() >= kMostHandshakes) {
    handshakes_.front().cancel("newer connections took its place");
    handshakes_.splice(handshakes_.end(), handshakes_, handshakes_.begin());
  }
  const auto mine = handshakes_.emplace(handshakes_.end());
  KJ_DEFER(handshakes_.erase(mine));
  rpc::KeepAlive(*plain.stream);
  auto late = node_.loop.After(kHandshakeSeconds).then([]() -> kj::AuthenticatedStream {
    Fail("it took more than ten seconds");
  });
  auto shaken = mine->wrap(tls_->wrapServer(kj::mv(plain)).exclusiveJoin(kj::mv(late)));
  co_return co_await shaken;
}

// Resolves once a reload has removed the client, or given it another certificate or role.
Task<void> TlsListener::AwaitRevocation(std::string name, ClientConfig was) {
  for (const auto& clients = node_.config.clients;;) {
    co_await node_.tenants.WhenReloaded();
    const auto now = clients.find(name);
    if (now == clients.end() || now->second.certificate != was.certificate ||
        now->second.admin != was.admin)
      co_return;
  }
}

Task<void> TlsListener::Serve(kj::AuthenticatedStream plain) {
  const std::string from = plain.peerIdentity->toString().cStr();
  kj::AuthenticatedStream secure;
  std::string certificate;
  try {
    secure = co_await ShakeHands(kj::mv(plain));
    certificate = kj::downcast<kj::TlsPeerIdentity>(*secure.peerIdentity).getCommonName().cStr();
  } catch (...) {
    co_return sessions_.RecordRefusal(
        "tcp:" + from, "the TLS handshake failed: " + rpc::PlainReason(CurrentFailure()));
  }
  const auto& clients = node_.config.clients;
  const auto known =
      std::ranges::find(clients, certificate, [](auto& entry) { return entry.second.certificate; });
  const std::string name =
      "tls:" + (known == clients.end() ? Abbreviate(certificate) : known->first);
  size_t& connections = connections_[name];
  ++connections;
  KJ_DEFER(if (--connections == 0) connections_.erase(name));
  if (connections > 2 * kMostConnectionsEach) co_return;

  std::string refusal;
  if (connections > kMostConnectionsEach) refusal = "a client has at most 256 connections.";
  if (known == clients.end()) {
    refusal = "the node's config has no client with the certificate " + Quoted(certificate) +
              ". Its operator can add [clients." + Abbreviate(certificate) + "]." + kReloadAdvice;
  }
  const bool is_tenant = known != clients.end() && !known->second.admin;
  const ClientPtr client = sessions_.NewClient(name, is_tenant ? known->first : "");
  if (!refusal.empty()) client->usage = turned_away_;
  RationedStream messages(node_.loop, *secure.stream, client->usage);
  if (!refusal.empty()) co_return co_await sessions_.TurnAway(messages, client, refusal);

  AuditEntry(name, "connect").CausedBy(client->tenant).Add("from", from).WriteTo(node_.audit);
  // A connection that is not being read would otherwise still count after the client is gone.
  auto served = sessions_.Serve(messages, client).Promise();
  auto revoked = AwaitRevocation(known->first, known->second).Promise();
  co_await served.exclusiveJoin(secure.stream->whenWriteDisconnected())
      .exclusiveJoin(kj::mv(revoked));
}

}  // namespace splox

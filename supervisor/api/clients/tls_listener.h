// The TCP port on which remote clients reach the RPC, over TLS.
#pragma once

#include <kj/compat/tls.h>

#include <list>
#include <map>

#include "supervisor/api/clients/sessions.h"

namespace splox {

// Serves the RPC at [rpc] listen, to the holders of the certificates that [clients] names.
class TlsListener {
 public:
  // Waits for the address to be looked up, so the event loop must not be running.
  TlsListener(Node& node, Sessions& sessions);

  // Returns the address on which it listens, with the port that the kernel chose.
  const std::string& address() const { return address_; }

  void StartAccepting();
  void StopListening();

 private:
  Task<void> AcceptAll();
  Task<void> Serve(kj::AuthenticatedStream plain);
  Task<void> AwaitRevocation(std::string name, ClientConfig was);
  Task<kj::AuthenticatedStream> ShakeHands(kj::AuthenticatedStream plain);

  Node& node_;
  Sessions& sessions_;
  kj::Own<kj::TlsContext> tls_;
  kj::Own<kj::ConnectionReceiver> port_;
  std::string address_;
  std::list<kj::Canceler> handshakes_;         // Oldest first.
  std::map<std::string, size_t> connections_;  // By client.
  const std::shared_ptr<ClientUsage> turned_away_ =
      std::make_shared<ClientUsage>();  // Shared by all refused clients.
  kj::Promise<void> accepting_ = nullptr;
};

}  // namespace splox

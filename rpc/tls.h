// Mutual TLS between a node and its clients.
#pragma once

#include <kj/compat/tls.h>

#include <cstdint>
#include <string>

namespace splox::rpc {

inline constexpr uint16_t kDefaultPort = 7419;

struct Address {
  std::string Text() const;

  std::string host;
  uint16_t port = kDefaultPort;
};

// HOST, HOST:PORT or [IPV6]:PORT. Throws if it is none of them.
Address ParseAddress(const std::string& text);

enum class Side { kNode, kClient };

// An identity is PEM text: a private key, its certificate, and last the certificate of the one
// authority whose peers are trusted. `file` names it in errors.
kj::Own<kj::TlsContext> LoadIdentity(const std::string& pem, const std::string& file, Side side);

// Throws unless the PEM text has a key and then a certificate for it.
void CheckServerIdentity(const std::string& pem, const std::string& file);

// Turns on TCP keep-alive, so that a peer that has vanished is noticed within two minutes.
void KeepAlive(kj::AsyncIoStream& tcp);

// Extracts the human-readable part of an error from KJ or OpenSSL.
std::string PlainReason(const std::string& description);

}  // namespace splox::rpc

// Sets up OpenSSL for either end of a connection.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace splox::gateway {

using Tls = std::unique_ptr<SSL, void (*)(SSL*)>;

// Accepts only a certificate for `host` from an authority that this machine trusts.
Tls TlsToHost(const std::string& host);

// `identity` is PEM: a key, and then its certificate chain.
Tls TlsToClient(const std::string& identity);

// Returns why the last call on `tls` failed.
std::string TlsFailure(const Tls& tls);

}  // namespace splox::gateway

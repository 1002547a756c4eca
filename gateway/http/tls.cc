#include "gateway/http/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <stdexcept>

namespace splox::gateway {
namespace {

// Neither end agrees to HTTP/2, so both speak HTTP/1.1.
SSL_CTX* NewContext() {
  SSL_CTX* context = SSL_CTX_new(TLS_method());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // HTTP marks the end of each message itself, so a missing TLS close_notify is harmless.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_default_verify_paths(context);
  return context;
}

Tls NewTls() {
  static SSL_CTX* const kContext = NewContext();
  Tls tls(SSL_new(kContext), SSL_free);
  if (!tls) throw std::bad_alloc();
  return tls;
}

}  // namespace

Tls TlsToHost(const std::string& host) {
  Tls tls = NewTls();
  SSL_set_connect_state(tls.get());
  SSL_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls.get()), host.c_str());
  if (!is_address && (SSL_set1_host(tls.get(), host.c_str()) != 1 ||
                      SSL_set_tlsext_host_name(tls.get(), host.c_str()) != 1)) {
    throw std::runtime_error(TlsFailure(tls));
  }
  return tls;
}

Tls TlsToClient(const std::string& identity) {
  Tls tls = NewTls();
  SSL_set_accept_state(tls.get());
  const std::unique_ptr<BIO, int (*)(BIO*)> text(BIO_new_mem_buf(identity.c_str(), -1), BIO_free);
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  const std::unique_ptr<X509, void (*)(X509*)> certificate(
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  if (SSL_use_cert_and_key(tls.get(), certificate.get(), key.get(), nullptr, 1) != 1) {
    throw std::runtime_error(TlsFailure(tls));
  }
  while (X509* above = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) {
    SSL_add0_chain_cert(tls.get(), above);
  }
  return tls;
}

std::string TlsFailure(const Tls& tls) {
  if (const long verdict = SSL_get_verify_result(tls.get()); verdict != X509_V_OK) {
    return std::string("its certificate is not trusted: ") + X509_verify_cert_error_string(verdict);
  }
  const char* reason = ERR_reason_error_string(ERR_get_error());
  return reason != nullptr ? reason : "the connection ended";
}

}  // namespace splox::gateway

#include "rpc/tls.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <charconv>
#include <memory>
#include <stdexcept>

namespace splox::rpc {
namespace {

constexpr char kBeginCertificate[] = "-----BEGIN CERTIFICATE-----";

// Without this check, only the peer would learn that our certificate has expired or is for the
// other side.
void CheckOwnCertificate(const std::string& pem, Side side) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> own(
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  if (!own) throw std::runtime_error("its certificate is damaged");
  if (X509_cmp_current_time(X509_get0_notAfter(own.get())) < 0) {
    throw std::runtime_error("its certificate has expired");
  }
  const bool is_node = side == Side::kNode;
  if ((X509_get_extended_key_usage(own.get()) & (is_node ? XKU_SSL_SERVER : XKU_SSL_CLIENT)) == 0) {
    throw std::runtime_error(is_node ? "it is a client's, not a node's"
                                     : "it is a node's, not a client's");
  }
}

kj::Own<kj::TlsContext> MakeContext(const std::string& pem, Side side) {
  const size_t last = pem.rfind(kBeginCertificate);
  if (last == pem.find(kBeginCertificate) || pem.find("PRIVATE KEY-----") == std::string::npos) {
    throw std::runtime_error("it must hold a private key, its certificate, and the authority's");
  }
  CheckOwnCertificate(pem, side);
  const kj::TlsKeypair own{kj::TlsPrivateKey(kj::StringPtr(pem.c_str())),
                           kj::TlsCertificate(kj::StringPtr(pem.substr(0, last).c_str()))};
  const kj::TlsCertificate authority(kj::StringPtr(pem.c_str() + last));
  kj::TlsContext::Options options;
  options.useSystemTrustStore = false;
  options.verifyClients = side == Side::kNode;
  options.trustedCertificates = kj::arrayPtr(&authority, 1);
  options.defaultKeypair = own;
  return kj::heap<kj::TlsContext>(options);
}

}  // namespace

std::string Address::Text() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

Address ParseAddress(const std::string& text) {
  const bool bracketed = text.starts_with('[');
  const size_t end = std::min(text.find(bracketed ? ']' : ':'), text.size());
  Address address{text.substr(bracketed, end - bracketed)};
  const std::string_view rest =
      std::string_view(text).substr(std::min(end + bracketed, text.size()));
  bool sound = !address.host.empty() && !(bracketed && end == text.size());
  if (!rest.empty()) {
    const auto [stop, error] = std::from_chars(rest.begin() + 1, rest.end(), address.port);
    sound = sound && rest[0] == ':' && error == std::errc() && stop == rest.end();
  }
  if (!sound) throw std::runtime_error("an address is HOST, HOST:PORT or [IPV6]:PORT");
  return address;
}

kj::Own<kj::TlsContext> LoadIdentity(const std::string& pem, const std::string& file, Side side) {
  std::string reason;
  try {
    return MakeContext(pem, side);
  } catch (const kj::Exception& failure) {
    reason = PlainReason(failure.getDescription().cStr());
  } catch (const std::exception& failure) {
    reason = failure.what();
  }
  throw std::runtime_error("cannot use the identity " + file + ": " + reason +
                           ". `splox-node certs` makes one.");
}

void CheckServerIdentity(const std::string& pem, const std::string& file) {
  const std::unique_ptr<BIO, int (*)(BIO*)> text(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, const_cast<char*>("")), EVP_PKEY_free);
  const std::unique_ptr<X509, void (*)(X509*)> certificate(
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  if (key && certificate && X509_check_private_key(certificate.get(), key.get()) == 1) return;
  throw std::runtime_error(file +
                           " is not a PEM certificate for private_key, or that has a password.");
}

void KeepAlive(kj::AsyncIoStream& tcp) {
  const auto set = [&](int level, int name, int value) {
    tcp.setsockopt(level, name, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 6);
}

// As in "bind(...): Address already in use; toString() = ..." and
// "OpenSSL error; message = error:0A0000C7:SSL routines::peer did not return a certificate".
std::string PlainReason(const std::string& description) {
  std::string text = description.substr(0, description.find('\n'));
  if (text.starts_with("OpenSSL error")) return text.substr(text.rfind(':') + 1);
  if (const size_t call = text.find("): "); call != std::string::npos) {
    text.erase(0, call + 3);
    return text.substr(0, text.find(';'));
  }
  const size_t detail = text.rfind(" = ");
  return detail == std::string::npos ? text : text.substr(detail + 3);
}

}  // namespace splox::rpc

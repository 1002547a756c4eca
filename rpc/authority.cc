#include "rpc/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <map>
#include <stdexcept>

namespace splox::rpc {
namespace {

constexpr int kAuthorityDays = 20 * 365;
constexpr long kClockSkewSeconds = 3600;
constexpr int kSerialBits = 127;

using Extensions = std::map<int, std::string>;

template <typename Result>
Result Must(Result result) {
  if (result) return result;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(reason != nullptr ? reason : "OpenSSL failed");
}

template <typename T, typename Free>
std::shared_ptr<T> Own(T* made, Free free) {
  return {Must(made), free};
}

std::shared_ptr<EVP_PKEY> NewKey() { return Own(EVP_EC_gen("P-256"), EVP_PKEY_free); }

std::shared_ptr<BIO> Reading(const std::string& text) {
  return Own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
}

template <typename Write>
std::string Written(Write write) {
  const auto buffer = Own(BIO_new(BIO_s_mem()), BIO_free);
  Must(write(buffer.get()));
  char* text = nullptr;
  const long size = BIO_get_mem_data(buffer.get(), &text);
  return {text, static_cast<size_t>(size)};
}

std::string Pem(X509* certificate) {
  return Written([=](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

std::string Pem(EVP_PKEY* key) {
  return Written([=](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr);
  });
}

// Without an issuer, the certificate is self-signed.
std::shared_ptr<X509> Certify(EVP_PKEY* key, const std::string& name, int days,
                              Extensions extensions, X509* issuer, EVP_PKEY* issuer_key) {
  auto owned = Own(X509_new(), X509_free);
  X509* made = owned.get();
  if (issuer == nullptr) issuer = made;
  const auto serial = Own(BN_new(), BN_free);
  Must(BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
  Must(BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)));
  Must(X509_set_version(made, X509_VERSION_3));
  Must(X509_gmtime_adj(X509_getm_notBefore(made), -kClockSkewSeconds));
  Must(X509_time_adj_ex(X509_getm_notAfter(made), days, 0, nullptr));
  Must(X509_set_pubkey(made, key));
  Must(X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_UTF8,
                                  reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0));
  Must(X509_set_issuer_name(made, X509_get_subject_name(issuer)));
  extensions[NID_subject_key_identifier] = "hash";
  if (issuer != made) extensions[NID_authority_key_identifier] = "keyid";
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const auto extension =
        Own(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()), X509_EXTENSION_free);
    Must(X509_add_ext(made, extension.get(), -1));
  }
  Must(X509_sign(made, issuer_key, EVP_sha256()));
  return owned;
}

// Lists an IP address both as a DNS name and as an IP address. KJ checks only the DNS names, while
// other clients check the IP addresses.
std::string AlternativeNames(const std::vector<std::string>& hosts) {
  std::string names;
  for (const std::string& host : hosts) {
    names += (names.empty() ? "DNS:" : ",DNS:") + host;
    const std::shared_ptr<ASN1_OCTET_STRING> ip(a2i_IPADDRESS(host.c_str()),
                                                ASN1_OCTET_STRING_free);
    if (ip) names += ",IP:" + host;
  }
  return names;
}

}  // namespace

Authority::Authority(const std::string& name)
    : key_(NewKey()),
      certificate_(Certify(key_.get(), name, kAuthorityDays,
                           {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                            {NID_key_usage, "critical,keyCertSign"}},
                           nullptr, key_.get())) {}

Authority::Authority(const std::string& key, const std::string& certificate)
    : key_(Own(PEM_read_bio_PrivateKey(Reading(key).get(), nullptr, nullptr, nullptr),
               EVP_PKEY_free)),
      certificate_(Own(PEM_read_bio_X509(Reading(certificate).get(), nullptr, nullptr, nullptr),
                       X509_free)) {
  Must(X509_check_private_key(certificate_.get(), key_.get()));
}

std::string Authority::Key() const { return Pem(key_.get()); }
std::string Authority::Certificate() const { return Pem(certificate_.get()); }

std::string Authority::Issue(const std::string& name, const std::vector<std::string>& hosts,
                             int days) const {
  Extensions extensions{{NID_basic_constraints, "critical,CA:FALSE"},
                        {NID_key_usage, "critical,digitalSignature"},
                        {NID_ext_key_usage, hosts.empty() ? "clientAuth" : "serverAuth"}};
  if (!hosts.empty()) extensions[NID_subject_alt_name] = AlternativeNames(hosts);
  const auto key = NewKey();
  const auto made = Certify(key.get(), name, days, extensions, certificate_.get(), key_.get());
  return Pem(key.get()) + Pem(made.get()) + Certificate();
}

}  // namespace splox::rpc

#include "supervisor/network/proxy_authority.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "rpc/authority.h"
#include "toolhost/projection.h"

namespace splox::network {
namespace {

constexpr char kTrustedFile[] = "/run/splox/trusted.pem";
constexpr char kAptFile[] = "/run/splox/apt.conf";
constexpr const char* kTrustVariables[] = {
    "SSL_CERT_FILE", "CURL_CA_BUNDLE",      "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
    "PIP_CERT",      "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE",      "NPM_CONFIG_CAFILE"};
constexpr int kIssuedDays = 30;
constexpr int64_t kReissueMilliseconds = 86'400'000;
constexpr size_t kMostIssued = 1024;

std::string HostsAuthorities() {
  const char* given = getenv(X509_get_default_cert_file_env());
  return TryReadFile(given != nullptr ? given : X509_get_default_cert_file()).value_or("");
}

}  // namespace

ProxyAuthority::ProxyAuthority(std::filesystem::path key_file, std::filesystem::path shown)
    : key_file_(std::move(key_file)), shown_(std::move(shown)) {}

const rpc::Authority& ProxyAuthority::Open() {
  if (authority_) return *authority_;
  if (!std::filesystem::exists(key_file_)) {
    const rpc::Authority made("splox-node proxy");
    const std::string draft = key_file_.string() + ".draft";
    const Fd file = splox::Open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (!WriteAll(file, made.Key() + made.Certificate()) || fsync(file) < 0) {
      FailWithErrno("write", draft);
    }
    std::filesystem::rename(draft, key_file_);
  }
  const std::string pem = ReadFile(key_file_);
  const auto read = std::make_shared<rpc::Authority>(pem, pem);
  const auto show = [this](const std::filesystem::path& inside, const std::string& text) {
    toolhost::ReplacePublicFile(shown_ / inside.filename(), text);
  };
  show(kTrustedFile, read->Certificate() + HostsAuthorities());
  show(kAptFile, std::string("Acquire::https::CAInfo \"") + kTrustedFile + "\";\n");
  return *(authority_ = read);
}

std::map<std::string, std::string> ProxyAuthority::Variables() {
  Open();
  std::map<std::string, std::string> variables{{"APT_CONFIG", kAptFile}};
  for (const char* name : kTrustVariables) variables[name] = kTrustedFile;
  return variables;
}

const std::string& ProxyAuthority::IdentityFor(const std::string& host) {
  if (issued_.size() >= kMostIssued) issued_.clear();
  Issued& issued = issued_[host];
  if (NowMilliseconds() - issued.at > kReissueMilliseconds) {
    issued = {Open().Issue("splox-node proxied host", {host}, kIssuedDays), NowMilliseconds()};
  }
  return issued.identity;
}

}  // namespace splox::network

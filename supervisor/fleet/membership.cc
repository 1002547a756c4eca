#include "supervisor/fleet/membership.h"

#include "base/log.h"
#include "base/wording.h"
#include "rpc/gateway.capnp.h"
#include "rpc/wire.h"
#include "supervisor/fleet/submissions.h"

namespace splox {
namespace {

constexpr double kRejoinSeconds = 1;
constexpr const char* kForFleet[] = {"SSL_CERT_FILE", "SSL_CERT_DIR"};

void WriteFleetSettings(const FleetConfig& config, rpc::FleetSettings::Builder settings) {
  const auto secret = [](const SecretConfig& source) {
    return source.env.empty() && source.file.empty() ? "" : ReadSecretValue("[fleet]", source);
  };
  const auto file = [](const std::filesystem::path& path) {
    return path.empty() ? "" : ReadOperatorFile(path);
  };
  settings.setName(AsText(config.name));
  auto urls = settings.initUrls(config.urls.size());
  for (size_t i = 0; i < urls.size(); ++i) urls.set(i, AsText(config.urls[i]));
  settings.setMaxRuns(config.max_runs);
  settings.setLeaseSeconds(config.lease);
  settings.setKeepSeconds(config.keep);
  settings.setUser(AsText(config.user));
  settings.setPassword(AsText(secret(config.password)));
  settings.setToken(AsText(secret(config.token)));
  settings.setCredentials(AsText(file(config.credentials)));
  settings.setAuthorities(AsText(file(config.authorities)));
  settings.setCertificate(AsText(file(config.certificate)));
  settings.setPrivateKey(AsText(file(config.private_key)));
}

}  // namespace

Membership::Membership(EventLoop& loop, const FleetConfig& config, jail::IdRanges& ids,
                       std::filesystem::path program, MemberParts member, ServeNode serve_node)
    : loop_(loop),
      config_(config),
      member_(std::move(member)),
      serve_node_(std::move(serve_node)),
      child_(loop, ids, std::move(program), kForFleet) {
  capnp::MallocMessageBuilder trial;
  WriteFleetSettings(config, trial.initRoot<rpc::FleetSettings>());
}

Task<void> Membership::Keep() {
  while (!member_.admission.closing()) {
    try {
      joining_ = kj::evalNow([this] { return Join(); }).fork();
      co_await joining_.addBranch();
      log::Info("has joined the fleet as ", config_.name);
      co_await child_.WhenDead();
      Fail("its worker has died.");
    } catch (const kj::Exception& failure) {
      fleet_.reset();
      const std::string trouble = ReasonOf(failure);
      if (std::exchange(trouble_, trouble) != trouble)
        log::Warning("is not in the fleet: ", trouble_);
    }
    co_await loop_.After(kRejoinSeconds);
  }
}

kj::Promise<void> Membership::Join() {
  auto request = child_.Bootstrap().castAs<rpc::Gateway>().joinFleetRequest();
  WriteFleetSettings(config_, request.initSettings());
  const auto client = std::make_shared<Client>(Client{kFleetTenant, kFleetTenant, false});
  request.setNode(serve_node_(client));
  request.setMember(ServeMember(member_, client));
  return request.send().then([this](auto joined) { fleet_ = joined.getFleet(); });
}

Task<rpc::Fleet::Client> Membership::Fleet() {
  std::string why = trouble_;
  try {
    co_await joining_.addBranch();
  } catch (const kj::Exception& failure) {
    why = ReasonOf(failure);
  }
  if (!fleet_) FailForNow("this node is not in its fleet now: " + why);
  co_return PrepareSubmissions(*fleet_, member_.tenants.GrantsOf("").secrets);
}

}  // namespace splox

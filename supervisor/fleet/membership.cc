#include "supervisor/fleet/membership.h"

#include "base/log.h"
#include "base/wording.h"
#include "rpc/gateway.capnp.h"
#include "rpc/wire.h"
#include "supervisor/fleet/member_server.h"
#include "supervisor/api/servers/node_server.h"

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

Membership::Membership(Node& node)
    : node_(node),
      child_(node.site.loop, node.site.ids, node.site.program_dir / "splox-gateway", kForFleet) {
  capnp::MallocMessageBuilder trial;
  WriteFleetSettings(node.site.config.fleet, trial.initRoot<rpc::FleetSettings>());
}

Task<void> Membership::Keep() {
  while (!node_.closing()) {
    try {
      joining_ = kj::evalNow([this] { return Join(); }).fork();
      co_await joining_.addBranch();
      log::Info("has joined the fleet as ", node_.site.config.fleet.name);
      co_await child_.WhenDead();
      Fail("its worker has died.");
    } catch (const kj::Exception& failure) {
      fleet_.reset();
      const std::string trouble = ReasonOf(failure);
      if (std::exchange(trouble_, trouble) != trouble)
        log::Warning("is not in the fleet: ", trouble_);
    }
    co_await node_.site.loop.After(kRejoinSeconds);
  }
}

kj::Promise<void> Membership::Join() {
  auto request = child_.Bootstrap().castAs<rpc::Gateway>().joinFleetRequest();
  WriteFleetSettings(node_.site.config.fleet, request.initSettings());
  const auto client = std::make_shared<Client>(Client{kFleetTenant, kFleetTenant, false});
  request.setNode(ServeNode(node_, client, kj::NEVER_DONE));
  request.setMember(ServeMember(node_, client));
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
  co_return *fleet_;
}

}  // namespace splox

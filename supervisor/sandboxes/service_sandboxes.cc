#include "supervisor/sandboxes/service_sandboxes.h"

#include "base/clock.h"
#include "supervisor/store/ids.h"

namespace splox {
namespace {

const Sandbox::Hooks kNoHooks{[](Sandbox&) {}, [](Sandbox&) {}, [](Sandbox&) {}};

}  // namespace

std::shared_ptr<Sandbox> ServiceSandboxes::Make(Spec spec,
                                                std::optional<network::ServiceAccess> access) {
  if (access) {
    spec.network.kind = rpc::Network::ALLOW;
    spec.env = parts_.egress.authority().Variables();
    spec.env["no_proxy"] = spec.env["NO_PROXY"] = "";  // A host may be on the node's loopback.
  }
  // The node chose these mounts, so they skip the checks that a client's mounts must pass.
  std::vector<MountSpec> mounts = std::exchange(spec.mounts, {});
  spec = Resolve(std::move(spec), true, config_);
  spec.mounts = std::move(mounts);
  spec.image_id = parts_.images.IdOf(spec.image);  // The login stays `user`, whatever the image.
  const std::string id = NewSandboxId();
  auto sandbox = std::make_shared<Sandbox>(
      parts_, Sandbox::Identity{id, "_" + id, NowMilliseconds(), true}, std::move(spec), kNoHooks);
  sandbox->link().service_access = std::move(access);
  return sandbox;
}

}  // namespace splox

#include "supervisor/api/gateway/ports_server.h"

#include "base/clock.h"
#include "rpc/cancellation.h"
#include "rpc/direct_pipe.h"
#include "rpc/wire.h"
#include "supervisor/store/download_links.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

class LeaseServer final : public rpc::Lease::Server {
 public:
  LeaseServer(Node& node, Sandbox& sandbox, Share share)
      : node_(node), share_(std::move(share)), held_(kj::heap(sandbox.Hold())) {}

 protected:
  kj::Promise<void> watch(WatchContext context) override {
    rpc::AllowCancellation(context);
    auto revoked = node_.shares.WhenRevoked(share_.token);
    if (!share_.is_preview()) return revoked;
    const std::chrono::milliseconds left(share_.expires_at - NowMilliseconds());
    return revoked.exclusiveJoin(node_.loop.After(std::chrono::duration<double>(left).count()));
  }

 private:
  Node& node_;
  const Share share_;
  kj::Own<decltype(std::declval<Sandbox>().Hold())> held_;
};

class DownloadServer final : public rpc::Download::Server {
 public:
  DownloadServer(Artifacts& artifacts, std::string id)
      : artifacts_(artifacts), id_(std::move(id)) {}

 protected:
  kj::Promise<void> read(ReadContext context) override {
    return artifacts_.Read(id_, context.getParams().getOffset())
        .then([context](const std::string& bytes) mutable {
          context.getResults().setBytes(AsData(bytes));
        });
  }

 private:
  Artifacts& artifacts_;
  const std::string id_;
};

class PortsServer final : public rpc::Ports::Server {
 public:
  explicit PortsServer(Node& node) : node_(node) {}

 protected:
  kj::Promise<void> open(OpenContext context) override { return Open(context); }
  Task<void> Open(OpenContext context) {
    const auto share = node_.shares.Find(FromWire(context.getParams().getToken()));
    const auto sandbox = share ? node_.sandboxes.FindById(share->sandbox_id) : nullptr;
    if (!sandbox) co_return;
    auto awake = sandbox->WhenAwake([] {});
    co_await awake;
    auto jail = kj::addRef(sandbox->jail());
    jail::InitRequest request;
    request.set_hand_over_sockets(true);
    Fd hand_over = co_await jail->AskToHandOver(std::move(request));
    if (hand_over.get() < 0) Fail("the sandbox was started by an older node. Stop and start it.");
    context.getResults().setPort(share->port);
    context.getResults().setTenant(AsText(sandbox->grants().tenant));
    context.getResults().setHandOver(rpc::OfferDescriptor(std::move(hand_over)));
    context.getResults().setLease(kj::heap<LeaseServer>(node_, *sandbox, *share));
  }

  kj::Promise<void> findDownload(FindDownloadContext context) override {
    const std::string token = FromWire(context.getParams().getToken());
    const auto artifact =
        node_.store.FindArtifact(FindLinkedArtifact(node_.store.database(), token));
    if (!artifact) return kj::READY_NOW;
    context.getResults().setDownload(kj::heap<DownloadServer>(node_.artifacts, artifact->id));
    context.getResults().setName(AsText(artifact->name));
    context.getResults().setBytes(artifact->bytes);
    context.getResults().setTenant(AsText(TenantOf(artifact->sandbox_name)));
    return kj::READY_NOW;
  }

 private:
  Node& node_;
};

}  // namespace

rpc::Ports::Client ServePorts(Node& node) { return kj::heap<PortsServer>(node); }

}  // namespace splox

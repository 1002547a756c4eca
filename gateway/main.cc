// splox-gateway: serves the Gateway of rpc/gateway.capnp to the supervisor that started it.

#include <capnp/message.h>
#include <unistd.h>

#include "base/log.h"
#include "gateway/egress/listeners.h"
#include "gateway/fleet/front.h"
#include "gateway/fleet/worker.h"
#include "gateway/mcp/lines.h"
#include "gateway/routes.h"
#include "gateway/traces/exporter.h"
#include "rpc/cancellation.h"
#include "rpc/child_main.h"

namespace splox::gateway {
namespace {

class GatewayServer final : public rpc::Gateway::Server {
 public:
  explicit GatewayServer(asio::io_context& io) : io_(io) {}

 protected:
  kj::Promise<void> serve(ServeContext context) override {
    rpc::AllowCancellation(context);
    return Receive(context.getParams().getHandOver())
        .then([this, context](kj::AutoCloseFd own) mutable {
          auto work = ServeListeners(io_, std::move(own), context.getParams().getGate());
          context.releaseParams();
          return rpc::Spawn(io_, std::move(work));
        });
  }

  kj::Promise<void> serveHttp(ServeHttpContext context) override {
    if (routes_) std::_Exit(EXIT_FAILURE);  // Only a new process can start afresh.
    routes_.emplace(io_, context.getParams());
    return Receive(context.getParams().getListener()).then([this](kj::AutoCloseFd own) {
      return rpc::Spawn(io_, routes_->Serve(std::move(own)));
    });
  }

  kj::Promise<void> servePorts(ServePortsContext context) override {
    return Receive(context.getParams().getListener()).then([this](kj::AutoCloseFd own) {
      return rpc::Spawn(io_, routes_.value().ServePorts(std::move(own)));
    });
  }

  kj::Promise<void> useKeys(UseKeysContext context) override {
    return rpc::Spawn(io_, routes_.value().UseKeys(context.getParams().getKeys()));
  }

  kj::Promise<void> serveMcp(ServeMcpContext context) override {
    const auto params = context.getParams();
    context.getResults().setInput(mcp::ServeLines(params.getSandbox(), params.getOutput()));
    return kj::READY_NOW;
  }

  kj::Promise<void> joinFleet(JoinFleetContext context) override {
    try {
      if (!bus_) bus_ = std::make_unique<fleet::Bus>(io_, context.getParams().getSettings());
    } catch (const fleet::Unanswered& failure) {
      return kj::Exception(kj::Exception::Type::FAILED, "", 0, kj::str(failure.what()));
    }
    if (!worker_) worker_.emplace(*bus_, context.getParams());
    return rpc::Spawn(io_, worker_->Join()).then([this, context]() mutable {
      context.getResults().setFleet(fleet::ServeFleet(worker_->streams(), worker_->name()));
    });
  }

  kj::Promise<void> exportTraces(ExportTracesContext context) override {
    const auto params = context.getParams();
    return rpc::Spawn(io_, traces::Export(capnp::clone(params.getSettings()), params.getQueue()));
  }

 private:
  static kj::Promise<kj::AutoCloseFd> Receive(rpc::Descriptor::Client descriptor) {
    return descriptor.getFd().then([descriptor](kj::Maybe<int> attached) {
      kj::AutoCloseFd own(dup(attached.orDefault(-1)));
      if (own.get() < 0) throw std::runtime_error("it has run out of descriptors");
      return own;
    });
  }

  asio::io_context& io_;
  std::optional<HttpRoutes> routes_;
  std::unique_ptr<fleet::Bus> bus_;
  std::optional<fleet::Worker> worker_;
};

capnp::Capability::Client MakeGateway(asio::io_context& io) { return kj::heap<GatewayServer>(io); }

}  // namespace
}  // namespace splox::gateway

int main() {
  splox::log::Start("splox-gateway");
  return splox::rpc::ServeSupervisor(
      {"splox-gateway", splox::gateway::MakeGateway, /*takes_descriptors=*/true});
}

// splox-gateway: serves the Gateway of rpc/gateway.capnp to the supervisor that started it.

#include <unistd.h>

#include "gateway/egress/listeners.h"
#include "rpc/cancellation.h"
#include "rpc/child_main.h"
#include "rpc/log.h"

namespace splox::gateway {
namespace {

class GatewayServer final : public rpc::Gateway::Server {
 public:
  explicit GatewayServer(asio::io_context& io) : io_(io) {}

 protected:
  kj::Promise<void> serve(ServeContext context) override {
    rpc::AllowCancellation(context);
    auto hand_over = context.getParams().getHandOver();
    return hand_over.getFd().then([this, context](kj::Maybe<int> attached) mutable {
      kj::AutoCloseFd own(dup(attached.orDefault(-1)));
      if (own.get() < 0) throw std::runtime_error("it has run out of descriptors");
      auto work = ServeListeners(io_, std::move(own), context.getParams().getGate());
      context.releaseParams();
      return rpc::Spawn(io_, std::move(work));
    });
  }

 private:
  asio::io_context& io_;
};

capnp::Capability::Client MakeGateway(asio::io_context& io) { return kj::heap<GatewayServer>(io); }

}  // namespace
}  // namespace splox::gateway

int main() {
  splox::log::Start("splox-gateway", splox::log::Level::kInfo);
  return splox::rpc::ServeSupervisor(
      {"splox-gateway", splox::gateway::MakeGateway, /*takes_descriptors=*/true});
}

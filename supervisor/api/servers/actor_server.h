// The RPC objects for an actor and for webhooks.
#pragma once

#include "rpc/gateway.capnp.h"
#include "supervisor/api/node.h"

namespace splox {

rpc::Actor::Client ServeActor(Node& node, ClientPtr client, std::shared_ptr<Actor> actor);
rpc::Webhooks::Client ServeWebhooks(Node& node);

void WriteActorInfo(Node& node, Actor& actor, const Client& client, rpc::ActorInfo::Builder info);
void WriteActorMessage(const ActorMessage& message, rpc::Letter::Builder wire);

// Delivers and audits a message, and resolves once the message is on disk.
kj::Promise<Actor::Delivery> SendTo(Node& node, std::shared_ptr<Actor> actor, std::string source,
                                    std::string message, std::string key);

template <typename Results>
void WriteDelivery(const Actor::Delivery& delivery, Results results) {
  WriteActorMessage(delivery.message, results.initLetter());
  results.setRepeated(delivery.repeated);
}

}  // namespace splox

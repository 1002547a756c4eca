// Checks a webhook's credential or signature, and delivers its body to an actor.
#pragma once

#include "gateway/keys.h"

namespace splox::gateway {

// For "POST /hooks/*/*", which names an actor and its trigger.
asio::awaitable<void> AnswerWebhook(Exchange& exchange, Keys& keys, rpc::Webhooks::Client webhooks);

}  // namespace splox::gateway

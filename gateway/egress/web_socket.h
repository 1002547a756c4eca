// Keeps the values of secrets out of what a host sends over a WebSocket.
#pragma once

#include "gateway/http/messages.h"

namespace splox::gateway {

// Whether a response that switches protocols switches to WebSocket.
bool IsForWebSocket(const Head& head);

// Passes on the host's frames, which begin with `unread`, until it ends its output. A message may
// arrive in other fragments than it was sent in, as RFC 6455 allows where no extension is in use.
asio::awaitable<void> PumpMaskedFrames(Stream& host, std::string unread, Stream& client,
                                       const Substitution& secrets);

}  // namespace splox::gateway

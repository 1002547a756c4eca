// Accepts the connections of a Unix socket.
#pragma once

#include <sys/socket.h>

#include <functional>

#include "base/check.h"
#include "base/event_loop.h"

namespace splox {

// Hands each connection to `serve`, with who made it, for as long as the promise is held.
Task<void> Accept(EventLoop& loop, Fd listener, std::function<void(Fd, const ucred&)> serve);

}  // namespace splox

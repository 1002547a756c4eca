// Accepts the connections of a Unix socket.
#pragma once

#include <sys/socket.h>

#include <functional>

#include "base/errors.h"
#include "base/event_loop.h"

namespace splox {

// Hands each connection and its peer's credentials to `serve`, until the promise is dropped.
Task<void> Accept(EventLoop& loop, Fd listener, std::function<void(Fd, const ucred&)> serve);

}  // namespace splox

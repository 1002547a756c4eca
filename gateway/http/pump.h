// Copies bytes from one stream to another.
#pragma once

#include <cstdint>

#include "gateway/http/stream.h"

namespace splox::gateway {

inline constexpr uint64_t kUntilTheEnd = UINT64_MAX;

// Throws if `from` ends before `bytes` have been copied.
asio::awaitable<void> Pump(Stream& from, Stream& to, uint64_t bytes);

// Copies until `from` ends, and then ends the output of `to`.
asio::awaitable<void> PumpAndEnd(Stream& from, Stream& to);

// Copies in both directions, until both have ended.
asio::awaitable<void> Join(Stream& one, Stream& other);

// Runs both at the same time. If one fails, the other is cancelled.
asio::awaitable<void> Both(asio::awaitable<void> one, asio::awaitable<void> other);

}  // namespace splox::gateway

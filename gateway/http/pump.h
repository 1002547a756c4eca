// Bytes from one stream to another.
#pragma once

#include <cstdint>

#include "gateway/http/stream.h"

namespace splox::gateway {

inline constexpr uint64_t kUntilTheEnd = UINT64_MAX;

// Throws if `from` ends before that many.
asio::awaitable<void> Pump(Stream& from, Stream& to, uint64_t bytes);

// Until `from` has ended, and then ends the output of `to`.
asio::awaitable<void> PumpAndEnd(Stream& from, Stream& to);

// Both ways, until both have ended.
asio::awaitable<void> Join(Stream& one, Stream& other);

// If one fails, the other is cancelled.
asio::awaitable<void> Both(asio::awaitable<void> one, asio::awaitable<void> other);

}  // namespace splox::gateway

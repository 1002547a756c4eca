// A real socket for the targets that read from a gateway's Stream.
#pragma once

#include <functional>

#include "gateway/http/exchange.h"

namespace splox::fuzz {

// Runs `serve` on a connection on which each of `pieces` arrives once the one before has been read,
// and then the end. Returns what `serve` wrote, or throws what it threw.
std::string Converse(const std::vector<std::string_view>& pieces,
                     const std::function<asio::awaitable<void>(gateway::Stream&)>& serve);

// The same for pieces that are one request with a sound head.
std::string Request(const std::vector<std::string_view>& pieces,
                    const std::function<asio::awaitable<void>(gateway::Exchange&)>& answer);

// `headers` are whole lines.
std::string Post(std::string_view path, std::string_view headers, std::string_view body);

}  // namespace splox::fuzz

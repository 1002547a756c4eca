// Asks a server about its models, each kind of server at its own paths.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "loop/http/client.h"
#include "loop/providers/facts.h"
#include "loop/providers/server_kind.h"

namespace splox::loop {

// What a server has said of one model. What it has not said is zero or empty.
struct ServerFacts {
  uint64_t context_tokens = 0;
  std::optional<bool> sees_images;
  std::optional<Prices> prices;
};

using FactsByModel = std::map<std::string, ServerFacts>;

// For all the requests of one AskServerForFacts.
inline constexpr std::chrono::seconds kLongestInquiry(5);

// Returns the facts of `model`, and from OpenRouter those of all its models. A server that fails,
// is slow or says too much has said nothing: this throws only if it is cancelled.
asio::awaitable<FactsByModel> AskServerForFacts(HttpClient& http, const Provider& provider,
                                                ServerKind kind, const std::string& model);

}  // namespace splox::loop

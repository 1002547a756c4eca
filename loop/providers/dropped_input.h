// Tells whether Ollama has left out part of a request. If a request is longer than the window,
// Ollama drops its oldest messages, or cuts the last one, and answers as if nothing had happened.
#pragma once

#include <cstdint>
#include <optional>

#include "loop/providers/model.h"

namespace splox::loop {

// `counted` is the reply's count of input tokens, and `window` the server's. Each is zero if
// unknown. A request that nearly fills the window counts as cut, since the two look the same.
bool WasInputDropped(const Prompt& prompt, uint64_t counted, uint64_t window);

// Returns the refusal that Ollama should have made. Empty if it has read the whole prompt, or the
// provider is not Ollama.
asio::awaitable<std::optional<InputRefused>> FindDroppedInput(HttpClient& http,
                                                              const Provider& provider,
                                                              const Prompt& prompt,
                                                              uint64_t counted);

}  // namespace splox::loop

// Tells whether Ollama has left out part of a request. If a request is longer than the window,
// Ollama drops its oldest messages, or cuts the last one, and answers as if nothing had happened.
#pragma once

#include <cstdint>

#include "loop/providers/dialect.h"

namespace splox::loop {

// A count that hardly any tokenizer stays below for this prompt.
uint64_t FewestTokens(const Prompt& prompt);

// `counted` is the reply's count of input tokens, and `window` the server's. Each is zero if
// unknown. A request that nearly fills the window counts as cut, since the two look the same.
bool WasInputDropped(const Prompt& prompt, uint64_t counted, uint64_t window);

}  // namespace splox::loop

// What the node knows about a model: how much it can read, and what it costs.
#pragma once

#include <cstdint>
#include <optional>

namespace splox::loop {

// US dollars for a million tokens.
struct Prices {
  double input = 0;
  double output = 0;
  double cache_read = 0;
  double cache_write = 0;
};

struct ModelFacts {
  uint64_t context_tokens = 0;  // The window, for the request and the reply. Zero if unknown.
  bool sees_images = true;
  std::optional<Prices> prices;
};

}  // namespace splox::loop

// What the node knows about a model: how much it can read, and what it costs.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace splox::loop {

// US dollars for a million tokens.
struct Prices {
  double input = 0;
  double output = 0;
  double cache_read = 0;
  double cache_write = 0;
  double cache_write_1h = 0;
};

// Some providers charge more for all of a request whose input is longer than `above_tokens`.
struct LongRequests {
  uint64_t above_tokens = 0;
  Prices prices;
};

struct ModelFacts {
  uint64_t context_tokens = 0;  // The window, for the request and the reply. Zero if unknown.
  bool sees_images = true;
  std::optional<Prices> prices;
  std::optional<LongRequests> long_requests;
  std::string_view how_to_widen;  // For a local server: a sentence that names its window's setting.
};

}  // namespace splox::loop

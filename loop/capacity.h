// How large a request a model takes, by its facts and by what its provider has refused in this
// chat.
#pragma once

#include <string>

#include "loop/run_state.h"

namespace splox::loop {

struct Capacity {
  // Also sets `request`, so that there is room for the reply that `settings` allow.
  void SetWindow(uint64_t tokens, std::string_view settings);

  std::string model;            // As PROVIDER/MODEL.
  uint64_t assumed_window = 0;  // See LearnedLimit.
  uint64_t window = 0;          // For the request and the reply. Zero if unknown.
  uint64_t request = 0;         // What is left of that for the request. Zero if unknown.
  bool sees_images = true;
  std::string_view how_to_widen;  // See ModelFacts.
};

// `settings` are those of the request, as in Prompt.
asio::awaitable<Capacity> FindCapacity(RunState& state, ModelChoice choice, std::string settings);

// Converts between EstimateTokens and the tokens that the provider counts.
class TokenScale {
 public:
  // Takes note that the provider has counted a request that was estimated at `estimated`.
  void Calibrate(uint64_t counted, uint64_t estimated);

  // Does so for the last request of `history`, whose prompt and tools are estimated at `fixed`.
  void CalibrateOn(std::span<const Message> history, uint64_t fixed);

  uint64_t ToCounted(uint64_t estimated) const;
  uint64_t ToEstimated(uint64_t counted) const;

 private:
  double ratio_ = 1;
};

}  // namespace splox::loop

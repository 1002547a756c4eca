// Recognises, in the wording of any server, that a request was refused for what it holds.
#pragma once

#include "loop/providers/failure.h"
#include "loop/providers/model.h"

namespace splox::loop {

// Returns the exception to throw, with `reason` as its message, if the failure is such a refusal.
// `output_limit` is the limit on output tokens that the request set, or zero.
std::optional<InputRefused> FindRefusedInput(const ProviderFailure& failure,
                                             const std::string& reason, bool has_images,
                                             uint64_t output_limit);

// Returns a lower limit on output tokens, if the prompt would fit the window with that limit and
// still leave room for a useful reply. Otherwise returns zero.
uint64_t FindOutputRoom(const ProviderFailure& failure, uint64_t output_limit);

}  // namespace splox::loop

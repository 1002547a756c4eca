#include "loop/capacity.h"

#include <algorithm>

#include "base/json_members.h"
#include "base/parse_number.h"
#include "loop/tokens.h"

namespace splox::loop {
namespace {

constexpr uint64_t kMostDefaultReplyRoom = 32'000;

// The count of a smaller request is mostly that of the provider's own framing.
constexpr uint64_t kLeastTokensToCalibrate = 300;

// A count below that is not of the whole request: the server has dropped a part, or counts only
// what it had not cached.
constexpr double kLeastTokenRatio = 0.5;
constexpr double kMostTokenRatio = 8;

}  // namespace

void Capacity::SetWindow(uint64_t tokens, std::string_view settings) {
  const auto declared = ParseNumber<uint64_t>(MemberText(settings, "max_output_tokens"));
  window = tokens;
  request = tokens - (declared ? std::min(*declared, tokens / 2)
                               : std::min(tokens / 5, kMostDefaultReplyRoom));
}

asio::awaitable<Capacity> FindCapacity(RunState& state, ModelChoice choice, std::string settings) {
  Model* model = co_await state.models.Open(choice);
  const ModelFacts facts = co_await model->Facts(choice.model);
  Capacity capacity{.model = choice.provider + "/" + choice.model,
                    .assumed_window = facts.context_tokens,
                    .window = facts.context_tokens,
                    .sees_images = facts.sees_images,
                    .how_to_widen = facts.how_to_widen};
  const LearnedLimit learned = state.window.LimitOf(capacity.model);
  if (learned.assumed_window == facts.context_tokens && learned.window + learned.request > 0) {
    capacity.window = learned.window;
    capacity.request = learned.request;
  }
  if (capacity.window > 0) capacity.SetWindow(capacity.window, settings);
  co_return capacity;
}

void TokenScale::Calibrate(uint64_t counted, uint64_t estimated) {
  if (estimated < kLeastTokensToCalibrate) return;
  const double ratio = static_cast<double>(counted) / static_cast<double>(estimated);
  if (ratio >= kLeastTokenRatio) ratio_ = std::min(ratio, kMostTokenRatio);
}

void TokenScale::CalibrateOn(std::span<const Message> history, uint64_t fixed) {
  for (size_t at = history.size(); at-- > 0;) {
    if (const uint64_t counted = history[at].usage.input_tokens; counted > 0)
      return Calibrate(counted, fixed + EstimateTokens(history.first(at)));
  }
}

uint64_t TokenScale::ToCounted(uint64_t estimated) const {
  return static_cast<uint64_t>(static_cast<double>(estimated) * ratio_);
}

uint64_t TokenScale::ToEstimated(uint64_t counted) const {
  return static_cast<uint64_t>(static_cast<double>(counted) / ratio_);
}

}  // namespace splox::loop

#include "loop/refused_input.h"

#include <algorithm>

#include "loop/history.h"
#include "loop/images.h"

namespace splox::loop {
namespace {

// Half of the smallest common limit on a request's bytes, which is that of nginx.
constexpr size_t kHeavyImageBytes = 512 << 10;

constexpr size_t kMostQuotedRefusalBytes = 400;

// Drops `count` images, starting at the message with the index `from`.
void DropImagesFrom(RunState& state, size_t from, size_t count, const std::string& fate) {
  const std::vector<Message>& history = state.window.messages();
  Adjustment adjustment{.reason = "The images that the provider has refused are left out."};
  for (size_t at = from; at < history.size() && count > 0; ++at) {
    if (history[at].images.empty()) continue;
    Replacement& without = adjustment.replacements.emplace_back(Replacement::Of(history, at));
    for (; without.images > 0 && count > 0; --without.images, --count)
      without.text += ImageNote(history, at, fate);
  }
  state.Adjust(std::move(adjustment));
}

}  // namespace

bool DropRefusedImages(RunState& state, const InputRefused& refusal) {
  const std::vector<Message>& history = state.window.messages();
  if (CountImages(history) == 0) return false;
  const size_t first_new = FirstNewMessage(history);
  const bool has_new = CountImages(std::span(history).subspan(first_new)) > 0;
  DropImagesFrom(state, has_new ? first_new : 0, SIZE_MAX,
                 "is not shown, since " + KeepBothEnds(refusal.what(), kMostQuotedRefusalBytes) +
                     "\nIf you can see images, try a small PNG copy. Otherwise examine it by other "
                     "means.");
  return true;
}

bool DropHeavyImages(RunState& state, const InputRefused& refusal) {
  size_t image_bytes = 0, text_bytes = 0;
  for (const Message& message : state.window.messages()) {
    text_bytes += message.text.size();
    for (const Image& image : message.images) image_bytes += image.data.size();
  }
  if (refusal.window_tokens + refusal.request_tokens > 0 ||
      image_bytes < std::max(text_bytes, kHeavyImageBytes)) {
    return false;
  }
  DropImagesFrom(state, 0, (CountImages(state.window.messages()) + 1) / 2,
                 "is not shown, since the request was too large with it. Try a smaller copy.");
  return true;
}

bool WithholdNewMessages(RunState& state, size_t spared) {
  const std::vector<Message>& history = state.window.messages();
  Adjustment adjustment{.reason =
                            "The provider's filter has refused the request, so the newest "
                            "messages are left out of later ones."};
  for (size_t at = FirstNewMessage(history); at + spared < history.size(); ++at) {
    const bool is_older_summary = history[at].folded && at + 1 < history.size();
    if (history[at].is_withheld || is_older_summary) continue;
    adjustment.replacements.push_back(
        {.back = history.size() - 1 - at,
         .text = "[This is left out, because the provider's content filter refused it.]",
         .is_withheld = true});
  }
  if (adjustment.replacements.empty()) return false;
  state.Adjust(std::move(adjustment));
  return true;
}

bool HasWithheldNewMessages(const std::vector<Message>& history) {
  return std::ranges::any_of(std::span(history).subspan(FirstNewMessage(history)),
                             &Message::is_withheld);
}

}  // namespace splox::loop

#include "loop/providers/think_part.h"

#include <algorithm>
#include <utility>

namespace splox::loop {
namespace {

constexpr std::string_view kThinkOpening = "<think>", kThinkClosing = "</think>";

size_t SkipBlanks(std::string_view text, size_t from) {
  return std::min(text.find_first_not_of(" \t\r\n", from), text.size());
}

}  // namespace

ThinkPart::Split ThinkPart::Feed(std::string_view more) {
  if (place_ == Place::kInText) return {.text = std::string(more)};
  written_ += more;
  const std::string_view all = written_;
  Split split;
  if (place_ == Place::kBefore) {
    passed_ = SkipBlanks(all, passed_);
    if (all.substr(passed_).starts_with(kThinkOpening)) {
      passed_ += kThinkOpening.size();
      place_ = Place::kInside;
    } else if (!kThinkOpening.starts_with(all.substr(passed_))) {
      place_ = Place::kInText;
      return {.text = std::exchange(written_, "")};
    }
  }
  if (place_ == Place::kInside) {
    const std::string_view rest = all.substr(passed_);
    const size_t closing = rest.find(kThinkClosing);
    size_t end = std::min(closing, rest.rfind('<'));
    if (end == std::string_view::npos ||
        !kThinkClosing.starts_with(rest.substr(end, kThinkClosing.size()))) {
      end = rest.size();
    }
    split.reasoning = rest.substr(0, end);
    passed_ += end;
    if (closing == std::string_view::npos) return split;
    passed_ += kThinkClosing.size();
    place_ = Place::kJustAfter;
  }
  if (place_ == Place::kJustAfter && (passed_ = SkipBlanks(all, passed_)) < all.size()) {
    split.text = all.substr(passed_);
    written_.resize(passed_);
    place_ = Place::kInText;
  }
  return split;
}

std::string ThinkPart::Finish(bool is_whole) {
  const bool is_text = place_ == Place::kBefore || (place_ == Place::kInside && is_whole);
  place_ = Place::kInText;
  return is_text ? std::exchange(written_, "") : "";
}

}  // namespace splox::loop

// Some servers send a model's reasoning at the start of its text, between <think> and </think>.
// This takes that part out as the text streams in, so that it does not become the answer.
#pragma once

#include <string>
#include <string_view>

namespace splox::loop {

// The member of a message's `replay` that holds the part, which goes back in front of the text.
inline constexpr char kThinkPartKey[] = "think_part";

class ThinkPart {
 public:
  struct Split {
    std::string reasoning;
    std::string text;
  };

  // Holds back text that may be the start of a tag.
  Split Feed(std::string_view more);

  // Returns the text that was held back. If the reply `is_whole`, a <think> that was never closed
  // counts as ordinary text.
  std::string Finish(bool is_whole);

  // The part with its tags and the white space around it. Empty if the reply had none.
  const std::string& written() const { return written_; }

 private:
  enum class Place { kBefore, kInside, kJustAfter, kInText };

  Place place_ = Place::kBefore;
  std::string written_;
  size_t passed_ = 0;  // The bytes of `written_` that have been dealt with.
};

}  // namespace splox::loop

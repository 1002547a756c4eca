// An *adjustment* is a change that the node makes to what a model is given, so that the provider
// accepts the request. It is stored as an "edit" event. The chat's later runs therefore build the
// same request, and the events that it changes stay whole.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loop/json.h"
#include "loop/message.h"

namespace splox::loop {

// New content for one message.
struct Replacement {
  // The message at index `at`, as it is now.
  static Replacement Of(const std::vector<Message>& history, size_t at);

  // How many messages follow that one. A position from the start would not do, since only the end
  // of a very long chat is loaded.
  uint64_t back = 0;
  std::string text;
  std::vector<std::string> arguments;  // For each of its calls.
  uint64_t images = 0;                 // How many of its last images stay.
  bool is_withheld = false;            // See Message::is_withheld.
};

// What a provider's refusal has shown about a model. Both sizes are zero if it is forgotten again.
struct LearnedLimit {
  std::string model;  // As PROVIDER/MODEL.
  // ModelFacts::context_tokens at the time. The limit no longer applies once that has changed.
  uint64_t assumed_window = 0;
  uint64_t window = 0;   // The model's window, if the provider has named it.
  uint64_t request = 0;  // Otherwise a size of request that is taken to fit.
};

struct Adjustment {
  std::string reason;             // A sentence for the user, or empty if the change is routine.
  std::optional<uint64_t> keeps;  // All but this many last messages are dropped. See SlideWindow.
  std::vector<Replacement> replacements;
  // How many images the window had before the replacements. Older ones had been dropped, and must
  // not come back in place of those that the replacements drop.
  uint64_t images_before = 0;
  std::optional<LearnedLimit> limit;
};

std::string AdjustmentEvent(const Adjustment& adjustment);
Adjustment ReadAdjustment(const Json& event);

void ApplyAdjustment(std::vector<Message>& history, const Adjustment& adjustment);

}  // namespace splox::loop

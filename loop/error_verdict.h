// What the hook errors.on has made of the last failed request.
#pragma once

#include <chrono>
#include <optional>

namespace splox::loop {

struct ErrorVerdict {
  bool ends_run = false;     // It has escalated, has failed, or has used up its repeats.
  bool has_changed = false;  // It has edited the history or switched the model.
  std::optional<std::chrono::milliseconds> repeat_after;
};

}  // namespace splox::loop

// Keeps a history in the shape that every provider accepts.
#pragma once

#include <string>
#include <vector>

#include "loop/message.h"

namespace splox::loop {

// A longer result loses its middle on the way to the model, or it would end the chat for good.
inline constexpr size_t kMaxResultBytes = 256 << 10;

// Cut between characters, with a line that says how much is missing.
std::string KeepBothEnds(std::string text, size_t most_bytes);

// The message that tells the model a call's result, whose `images` it gets as images.
Message ResultMessage(std::string call_id, ToolResult result);

// Has every call followed by exactly one result, in the order of the calls. A call that has none
// is marked as interrupted, and a result that has no call is dropped.
std::vector<Message> RepairHistory(std::vector<Message> stored);

}  // namespace splox::loop

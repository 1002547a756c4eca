// Keeps a chat's messages in the shape that every provider accepts.
#pragma once

#include <string>
#include <vector>

#include "loop/message.h"

namespace splox::loop {

// The middle of a longer result is cut out before the model gets it, however large its window is.
inline constexpr size_t kMaxResultBytes = 256 << 10;

// Cuts the middle out of a long text, at character boundaries, and says there how much is missing.
std::string KeepBothEnds(std::string text, size_t most_bytes);

// Returns the message that gives the model a call's result. The result's `images` are attached as
// images.
Message ResultMessage(std::string call_id, ToolResult result);

// The index of the first message after the model's last reply.
size_t FirstNewMessage(const std::vector<Message>& history);

// Makes sure that every call is followed by exactly one result, in the order of the calls. A call
// without a result is marked as interrupted, and a result without a call is dropped.
std::vector<Message> RepairHistory(std::vector<Message> stored);

}  // namespace splox::loop

// Converts messages to and from the JSON that hooks use, which is the same for every provider. See
// docs/guides/write-hooks.md.
#pragma once

#include <span>
#include <vector>

#include "loop/json.h"
#include "loop/message.h"

namespace splox::loop {

// Leaves out signatures and image data. FromHook restores them by the message's id.
Json ForHook(const Message& message);

// Converts a hook's list of messages into a history that every provider accepts.
std::vector<Message> FromHook(const Json& messages, std::span<const Message> window);

}  // namespace splox::loop

// Messages as hooks read and write them, alike for every provider. See docs/guides/write-hooks.md.
#pragma once

#include <span>
#include <vector>

#include "loop/json.h"
#include "loop/message.h"

namespace splox::loop {

// Signatures and the images' data are left out, and are found again by the message's id.
Json ForHook(const Message& message);

// The history that a hook's list stands for, in the shape that every provider accepts.
std::vector<Message> FromHook(const Json& messages, std::span<const Message> window);

}  // namespace splox::loop

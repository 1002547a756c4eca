// Keeps the images of a chat within what providers accept. An image that is not sent is replaced by
// a note in its message, which says why.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "loop/message.h"
#include "rpc/asio_bridge.h"

namespace splox::loop {

inline constexpr char kDroppedForRoom[] = "is no longer shown here, to save room.";

size_t CountImages(std::span<const Message> messages);

// The line for an image of the message at index `at`. `fate` continues "An image from PATH".
std::string ImageNote(std::span<const Message> history, size_t at, std::string_view fate);

// Keeps the newest `most` images.
void EvictImages(std::vector<Message>& history, size_t most,
                 std::string_view fate = kDroppedForRoom);

// Scales each new image that is too large, and drops those that are damaged. Then it drops the
// oldest images until the rest fit into one request. Returns whether anything has changed.
asio::awaitable<bool> FitImages(std::vector<Message>& history);

}  // namespace splox::loop

// Handles what people add to a chat besides the text that starts a run: attached files, and the
// messages that they send while a run is in progress.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loop/run_state.h"

namespace splox::loop {

// Adds the "attachments" of a supervisor's event to a user's "message" event. Only an image keeps
// its data, since the model reads any other file from the sandbox.
std::string WithAttachments(std::string event, std::string_view attachments);

// Asks guard.on_input about `text`, and replaces it if the guard rewrites it.
asio::awaitable<HookAnswer> GuardInput(RunState& state, std::string& text);

// Asks guard.on_input about each `message.sent` event, and returns the events that record the
// result. With `is_last_try`, a guard that fails rejects the message. Otherwise it throws.
asio::awaitable<std::vector<std::string>> GuardSentMessages(RunState& state,
                                                            std::vector<std::string> sent,
                                                            bool is_last_try);

// Stores the events in one transaction, and adds the messages among them to the window. Returns
// whether there was such a message.
bool AcceptEvents(RunState& state, const std::vector<std::string>& events);

}  // namespace splox::loop

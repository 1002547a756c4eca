// Asks a model for a round's reply, and has it go on with an answer that its token limit cut off.
#pragma once

#include "loop/providers/model.h"

namespace splox::loop {

// The parts are joined into one message, so hooks and the history never see half an answer. The
// message has the usage of its last part, and `progress` is told that of the others. Its `finish`
// is kTokenLimit only if the model has not come to an end after several requests.
asio::awaitable<Message> AskForWholeReply(Model& model, Prompt prompt, Progress& progress);

}  // namespace splox::loop

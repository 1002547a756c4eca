// Saves the pictures and sounds of a model's reply as files in the run's sandbox.
#pragma once

#include "loop/message.h"
#include "loop/run_store.h"

namespace splox::loop {

// Removes the media from `reply`, adds a line about each file to the reply's text, and returns the
// added text. A file that cannot be saved is stored in an event instead, and the run continues.
asio::awaitable<std::string> SaveGeneratedFiles(RunStore& store, Message& reply);

}  // namespace splox::loop

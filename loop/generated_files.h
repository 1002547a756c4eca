// Saves the pictures and sounds of a model's reply as files in the run's sandbox.
#pragma once

#include "loop/message.h"
#include "loop/run_store.h"

namespace splox::loop {

// Takes the media out of `reply`, and adds a line for each to its text. Returns what it has added.
// One that cannot be saved goes into an event instead, and the run goes on.
asio::awaitable<std::string> SaveGeneratedFiles(RunStore& store, Message& reply);

}  // namespace splox::loop

// Cuts the middle out of texts that are too long for a model. Each is first saved whole as a file
// in the run's sandbox, and the note in place of its middle names that file.
#pragma once

#include <string>
#include <vector>

#include "loop/adjustment.h"
#include "loop/run_state.h"

namespace splox::loop {

// Returns a sentence that tells the model how to get at `text`. If the agent has no tool that reads
// files, or the file cannot be written, the sentence says only that the text is too long.
asio::awaitable<std::string> SaveLongText(RunState& state, std::string text);

// A *huge* result is one of the last round that passed kMaxResultBytes. It has been cut already,
// but does not yet say where the rest is.
bool HasHugeResult(const std::vector<Message>& messages);
asio::awaitable<void> SaveHugeResults(RunState& state);

// Whether the messages can be brought within `room` tokens by cutting. Each text keeps a few lines,
// so a great many of them cannot.
bool CanCutToFit(const std::vector<Message>& messages, uint64_t room);

// Drops the oldest images, and cuts the longest texts and arguments to one length, at which the
// messages have fewer than `room` tokens.
asio::awaitable<std::vector<Replacement>> CutToFit(RunState& state,
                                                   const std::vector<Message>& messages,
                                                   uint64_t room);

}  // namespace splox::loop

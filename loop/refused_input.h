// Takes out of the window the images and texts that a provider has refused, so that they do not
// make every later request of the chat fail. The stored events keep them.
#pragma once

#include "loop/run_state.h"

namespace splox::loop {

// Drops the images that the provider has not accepted before, or else all. False if there are none.
bool DropRefusedImages(RunState& state, const InputRefused& refusal);

// For a request that is too long, when the provider names no tokens: it may mean bytes. Drops the
// older half of the images if they are most of a large request, and otherwise returns false.
bool DropHeavyImages(RunState& state, const InputRefused& refusal);

// Replaces with a note each message that has come since the model's last reply, except for the last
// `spared`. Returns false if there is none.
bool WithholdNewMessages(RunState& state, size_t spared);

// Whether a message since the model's last reply is withheld. A filter that still refuses the
// request may then object to something older.
bool HasWithheldNewMessages(const std::vector<Message>& history);

}  // namespace splox::loop

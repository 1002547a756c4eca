// Writes the files that are attached to a message into a run's sandbox.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// `attachments` is what EncodeAttachments returned. A file that exists already is left as it is.
// Call it only inside Run::Tie.
Task<void> PlaceAttachments(Run& run, std::string attachments);

}  // namespace splox

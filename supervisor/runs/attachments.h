// Checks the files that are attached to a message, and turns them into the form that events hold.
#pragma once

#include <string>

#include "rpc/node.capnp.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Returns the JSON of an event's "attachments", or empty text if there are no files. Each file gets
// a path in a new folder of its own. Fails for a bad name, and beyond the limits.
std::string EncodeAttachments(capnp::List<rpc::Attachment>::Reader files, Sandbox& sandbox);

}  // namespace splox

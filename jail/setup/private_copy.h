// Lets a sandbox change a host mount without changing the host's files. The changes go to the
// sandbox's own disk, and the next start does not show them.
#pragma once

#include "base/errors.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

// `tree` is a detached, read-only mount of `source`. Returns a detached, writable mount with the
// same content, which belongs to the host id `owner`: an overlay of a directory, or a copy of a
// file. Where that cannot be made, the result is read-only. Call it in the stage that root.h
// describes.
Fd MakePrivateCopy(const LaunchSpec& spec, const std::string& source, Fd tree, uint32_t owner);

}  // namespace splox::jail

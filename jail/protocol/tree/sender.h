// Turns a file or a tree into the stream that records.h describes.
#pragma once

#include "jail/protocol/tree/records.h"

namespace splox::tree {

// Writes the file, link or tree at `path` to `stream`. Links are not followed.
Tally Send(const std::string& path, int stream, const Watcher& watcher = {});

}  // namespace splox::tree

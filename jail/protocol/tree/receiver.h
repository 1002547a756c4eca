// Writes a file or a tree from the stream that records.h describes.
#pragma once

#include "jail/protocol/tree/records.h"

namespace splox::tree {

// How a file is kept until all of it has arrived: as a Draft, or as an UnnamedFile.
enum class Drafts { kHidden, kUnnamed };

// Writes what `stream` carries to the place that ChoosePlace returns. The stream is not trusted: it
// cannot choose that place, and nothing is written outside the place, whatever links exist there or
// arrive in the stream.
Tally Receive(int stream, const std::string& destination, const std::string& name,
              const Watcher& watcher = {}, Drafts drafts = Drafts::kHidden);

}  // namespace splox::tree

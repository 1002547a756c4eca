#pragma once

#include "jail/protocol/tree/records.h"

namespace splox::tree {

// How a file is kept until all of it has arrived: as a Draft, or as an UnnamedFile.
enum class Drafts { kHidden, kUnnamed };

// Puts what `stream` carries where ChoosePlace says. The stream is not trusted: it does not choose
// that place, and nothing is written outside it, whatever links there are or come.
Tally Receive(int stream, const std::string& destination, const std::string& name,
              const Watcher& watcher = {}, Drafts drafts = Drafts::kHidden);

}  // namespace splox::tree

// A restore first builds the whole new state beside the old one. One rename then commits it, and
// whoever next holds the node's lock exchanges the two. So a kill leaves the old state or the new.
#pragma once

#include <filesystem>

#include "supervisor/config/config.h"

namespace splox::backup {

// Ends the node and its sandboxes once the backup has proved whole. Returns the folder that now
// has the state that it replaced, or nothing if there was none. It blocks, and needs no node.
std::filesystem::path Restore(const Config& config, const std::filesystem::path& state_dir,
                              int backup);

// Completes a restore that was committed, and deletes what was built of one that was not. Call it
// with the node's lock, before the state is opened. Returns the same as Restore.
std::filesystem::path SettleRestore(const std::filesystem::path& state_dir);

}  // namespace splox::backup

#pragma once

#include <atomic>
#include <set>
#include <string>

#include "images/unpack/draft.h"

namespace splox::images {

// Makes the draft, which shows a sandbox's image, equal to that sandbox's tree at `root`. It enters
// only the `mounts`, and leaves out ~/harness.
void CopyChanges(int root, const std::set<std::string>& mounts, Draft& draft,
                 std::atomic<uint64_t>& progress);

}  // namespace splox::images

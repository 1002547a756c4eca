// Copies a sandbox's changes into a new layer, for a commit.
#pragma once

#include <atomic>

#include "images/image.pb.h"
#include "images/unpack/draft.h"

namespace splox::images {

// The draft starts out showing the sandbox's image. This makes it equal to the sandbox's tree at
// `root`. It enters no mount but the request's `mounts`.
void CopyChanges(int root, const UnpackRequest& request, Draft& draft,
                 std::atomic<uint64_t>& progress);

}  // namespace splox::images

// Computes the diff between two sandboxes' trees.
#pragma once

#include <functional>

#include "images/image.pb.h"

namespace splox::images {

// Reports how the two trees differ, a batch at a time. WalkDifferences in walk.h describes `before`
// and `after`.
void FindChanges(int before, int after, const UnpackRequest& request,
                 const std::function<void(Changes)>& report);

}  // namespace splox::images

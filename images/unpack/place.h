// Copies files into a layer by the rules of COPY and ADD in a Dockerfile.
#pragma once

#include <atomic>

#include "images/image.pb.h"
#include "images/unpack/draft.h"

namespace splox::images {

// `source` is the root of the tree to copy from.
void PlaceFiles(int source, const Placement& placement, Draft& draft,
                std::atomic<uint64_t>& progress);

}  // namespace splox::images

// Measures the rebuild of an image.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

// Compares with buildah, for a Dockerfile of 20 steps that both have in their caches.
Finding CachedBuildBesideBuildah(Rig& rig, LoadSize size);

}  // namespace splox::bench

#pragma once

#include <functional>

#include "images/image.pb.h"
#include "supervisor/sandboxes/site.h"

namespace splox {

struct UnpackStep {
  images::UnpackRequest request;
  std::filesystem::path draft;
  std::vector<std::filesystem::path> below;  // Layers, bottom first.
  std::filesystem::path host_tree;           // If they lie on the `host` image.
  std::filesystem::path source;              // The draft that holds the blobs.
  Fd input;
  const jail::Jail* with_ids_of = nullptr;
  std::function<void(uint64_t)> on_progress;
};

// Runs splox-unpack in a jail that has nothing but those directories, and ends that. If `cancel`
// resolves, it fails soon after.
Task<images::Unpacked> Unpack(Site& site, UnpackStep step, kj::Promise<void> cancel);

}  // namespace splox

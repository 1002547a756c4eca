#pragma once

#include <filesystem>
#include <string>

#include "jail/launch.pb.h"

namespace splox::images {

// The built-in image: a small generated root, and the host's live /usr.
class HostImage {
 public:
  static constexpr char kName[] = "host";

  explicit HostImage(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // Changes with the host's packages.
  static std::string Version();

  // Adds its overlays, after generating the current version if need be.
  void Describe(jail::LaunchSpec& spec) const;

  // Deletes the generated parts, so that none is outdated or cut short by a power failure. No
  // sandbox may be running.
  void Prune() const;

 private:
  std::filesystem::path directory_;
};

}  // namespace splox::images

// The built-in image `host`: a small generated root, and the host's live /usr.
#pragma once

#include <cstdint>
#include <filesystem>

namespace splox::images {

// Keeps the generated parts in `directory`, one for each version.
class HostImage {
 public:
  static constexpr char kName[] = "host";

  explicit HostImage(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // Changes with the host's packages.
  static uint64_t Version();

  // The path of the generated part, which is laid out like a layer. It is generated now if that
  // version does not exist yet.
  std::filesystem::path Tree(uint64_t version) const;

  // Deletes the generated parts, so that none is outdated or cut short by a power failure. No
  // sandbox may be running.
  void Prune() const;

 private:
  std::filesystem::path directory_;
};

}  // namespace splox::images

#pragma once

#include <cstdint>
#include <filesystem>

namespace splox::images {

// The built-in image: a small generated root, and the host's live /usr.
class HostImage {
 public:
  static constexpr char kName[] = "host";

  explicit HostImage(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // Changes with the host's packages.
  static uint64_t Version();

  // The generated part, laid out like a layer. If that version is not there, it is made now.
  std::filesystem::path Tree(uint64_t version) const;

  // Deletes the generated parts, so that none is outdated or cut short by a power failure. No
  // sandbox may be running.
  void Prune() const;

 private:
  std::filesystem::path directory_;
};

}  // namespace splox::images

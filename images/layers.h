// Stores the unpacked layers of all images, and describes the overlays that mount them.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "jail/protocol/launch.pb.h"

namespace splox::images {

// A layer's directory holds its changes to the root in root/, and on the `host` image its changes
// to /usr in usr/, as overlayfs wrote them. This class never looks inside those.
class Layers {
 public:
  // Sets aside whatever an earlier supervisor left half made.
  explicit Layers(std::filesystem::path directory);

  // A layer's content depends on those below it, so its id does too. `parent` may be empty.
  static std::string IdOf(const std::string& parent, const std::string& digest);

  std::filesystem::path Path(const std::string& id) const;
  bool Has(const std::string& id) const { return std::filesystem::exists(Path(id)); }
  uint64_t Bytes(const std::string& id) const;

  // An empty directory, to become a layer or be discarded.
  std::filesystem::path NewDraft();
  static void NoteBytes(const std::filesystem::path& draft, uint64_t bytes);

  // Turns the draft into the layer `id`. Flush before and after. If the layer exists by now, the
  // draft is left as it is.
  void Publish(const std::filesystem::path& draft, const std::string& id) const;

  // These two only move directories aside, for DeleteDiscarded. DiscardAllBut returns how many
  // bytes that will free.
  void Discard(const std::filesystem::path& draft);
  uint64_t DiscardAllBut(const std::set<std::string>& ids);

  // These block, and may be called from any thread.
  void Flush() const;
  void FlushNames() const;
  void DeleteDiscarded() const;

 private:
  std::string NewName();

  const std::filesystem::path directory_;
  uint64_t names_;
};

// Adds the overlays for `layers`, which are listed bottom first, to `spec`. They lie on `host_tree`
// of the `host` image, unless that is empty. They are mounted below `place`. If `draft` is set,
// their changes go there.
void DescribeOverlays(const std::vector<std::filesystem::path>& layers,
                      const std::filesystem::path& host_tree, jail::LaunchSpec& spec,
                      const std::string& place = "", const std::filesystem::path& draft = {});

}  // namespace splox::images

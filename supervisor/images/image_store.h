// Keeps the images on which sandboxes are built.
#pragma once

#include <set>

#include "base/event_loop.h"
#include "base/names.h"
#include "images/host_image.h"
#include "images/image.pb.h"
#include "images/layers.h"
#include "supervisor/store/image_records.h"
#include "supervisor/store/store.h"

namespace splox {

// The node's images by name, and the layers that they keep.
class ImageStore {
 public:
  // Sweeps what an earlier supervisor left half made or half removed.
  ImageStore(EventLoop& loop, Store& store, const std::filesystem::path& state_dir);

  static void CheckName(const std::string& name);

  // By name. `host` is not among them.
  const std::vector<ImageRecord>& records() const { return records_; }

  // Fails if there is none. The id of `host` is empty.
  std::string IdOf(const std::string& name) const;
  const images::Image& Get(const std::string& id) const;
  uint64_t BytesOf(const images::Image& image) const;

  // Adds it as a sandbox's root.
  void Describe(const images::Image& image, jail::LaunchSpec& spec) const;

  // Its layers are in place. Acknowledge it only after Database::Sync.
  void Add(const ImageRecord& record);
  void Remove(const ImageRecord& record);

  // While the result lives, the layer stays even if no image has it.
  std::shared_ptr<void> Pin(const std::string& layer);

  // Deletes the layers that nothing has, and discarded drafts. Gives the bytes of those layers.
  // It first flushes what Remove has done, so that no power failure brings back their images.
  kj::Promise<uint64_t> Sweep();

  images::Layers& layers() { return layers_; }
  const images::HostImage& host() const { return host_; }

 private:
  void Load();

  EventLoop& loop_;
  Database& database_;
  images::HostImage host_;
  images::Image only_host_;
  images::Layers layers_;
  std::vector<ImageRecord> records_;
  std::multiset<std::string> pinned_;
  uint64_t removals_ = 0;
  uint64_t flushed_removals_ = 0;
};

}  // namespace splox

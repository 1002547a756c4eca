// Keeps the images on which sandboxes are built.
#pragma once

#include <map>
#include <set>

#include "base/event_loop.h"
#include "base/names.h"
#include "images/host_image.h"
#include "images/image.pb.h"
#include "images/layers.h"
#include "supervisor/store/image_records.h"
#include "supervisor/store/store.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// The node's images by name, and the layers that they keep.
class ImageStore {
 public:
  // Deletes the layers that an earlier supervisor left half made or half removed.
  ImageStore(EventLoop& loop, Store& store, const std::filesystem::path& state_dir);

  static void CheckName(const std::string& name);

  // The images, sorted by name. The built-in image `host` is not among them.
  const std::vector<ImageRecord>& records() const { return records_; }

  // Returns the full name of the image that `given` means, or else `given`. With `grants`, only
  // that tenant's images count, and its own come first.
  std::string NameFor(const std::string& given) const;
  std::string NameFor(const std::string& given, const Grants& grants) const;

  // Fails if there is no such image. The id of the image `host` is empty.
  std::string IdOf(const std::string& given) const;
  const images::Image& Get(const std::string& id) const;
  uint64_t BytesOf(const images::Image& image) const;

  // Adds the image's layers to `spec`, as the root file system of a sandbox.
  void Describe(const images::Image& image, jail::LaunchSpec& spec) const;

  // Call Add() once the image's layers are in place. Tell a client of either change only after
  // Database::Sync.
  void Add(const ImageRecord& record);
  void Remove(const ImageRecord& record);

  // For as long as the result lives, Get() finds this image, which has no record.
  std::shared_ptr<void> Lend(const images::Image& image);

  // Returns the layer of the build step with that key. It is empty if no image has such a step.
  std::string FindStep(const std::string& key) const;

  // For as long as the result lives, the layer is kept even if no image uses it.
  std::shared_ptr<void> Pin(const std::string& layer);

  // Deletes unused layers and discarded drafts, and returns the size of those layers in bytes. It
  // first flushes the removals of images, so no power failure brings back an image without layers.
  kj::Promise<uint64_t> Sweep();

  images::Layers& layers() { return layers_; }
  const images::HostImage& host() const { return host_; }

 private:
  void Load();
  std::string FindName(const std::string& given, const Grants* grants) const;

  EventLoop& loop_;
  Database& database_;
  images::HostImage host_;
  images::Image only_host_;
  images::Layers layers_;
  std::vector<ImageRecord> records_;
  std::map<std::string, std::string> steps_;  // From a key to a layer.
  std::map<std::string, images::Image> lent_;
  std::multiset<std::string> pinned_;
  uint64_t removals_ = 0;
  uint64_t flushed_removals_ = 0;
};

}  // namespace splox

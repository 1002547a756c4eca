// Makes an image from an archive, from a sandbox's files, or from a part of an exported sandbox. It
// also makes the layer of each step of a build.
#pragma once

#include <memory>
#include <set>

#include "supervisor/config/config.h"
#include "supervisor/images/unpacker.h"

namespace splox {

// Builds one image. Unless Keep() is called, the job leaves no files behind when its work ends.
class ImageJob : public std::enable_shared_from_this<ImageJob> {
 public:
  struct Progress {
    std::string step;
    uint64_t bytes = 0;
    uint64_t total_bytes = 0;
  };

  struct Parts {
    EventLoop& loop;
    const Config& config;
    Database& database;
    Space& space;
    ImageStore& images;
    Unpackers& unpackers;
    const jail::IdRanges& ids;
  };

  // A sandbox whose files are to become an image.
  struct Source {
    using Work = std::function<kj::Promise<void>(jail::Jail& jail, Fd root)>;

    std::string image_id;
    std::vector<std::string> mount_targets;
    std::vector<std::string> left_out;  // Paths that stay as the image has them.
    std::string user, workdir;          // If set, they replace those of the image's config.
    std::function<kj::Promise<void>(Work work)> while_frozen;
  };

  // How many of the first layers with these digests the node has.
  static size_t CountKnownLayers(ImageStore& images, const std::vector<std::string>& digests);

  // `source` is empty for a step of a build.
  ImageJob(const Parts& parts, std::string name, std::string source);
  ~ImageJob() noexcept;

  // Start the job with exactly one call of the methods from here to Finish().
  void Import(Fd archive, const std::string& tag);
  void Commit(const Source& source);

  // Reads the image from the part `name` of an exported sandbox, and takes everything except the
  // layers from `like`. The image is stored as if a newer one had replaced it, so an archive cannot
  // decide what an image name means on this node.
  void Receive(Unpacker::Ptr reader, const std::string& name, const images::Image& like);

  // These take images that have only layers. `from` is where the files come from.
  void Upload(Fd archive);
  void Place(const images::Image& base, const images::Image& from,
             const images::Placement& placement);

  // Makes an image of the layers and the steps of `built`.
  void Finish(const images::Image& built, const std::string& config);

  // Lowers the limit on the size of the new layers. `why` is the error for passing it.
  void Limit(uint64_t bytes, std::string why) { quota_.emplace(bytes, std::move(why)); }

  kj::Promise<void> WhenUnpacked() { return unpacked_.addBranch(); }
  Task<ImageRecord> Keep();

  // In place of Keep(): stores the top layer without an image, and returns its id. The layer stays
  // only for as long as this job, or another pin.
  Task<std::string> KeepLayer();

  void Cancel() { cancel_->fulfill(); }

  const Progress& progress() const { return progress_; }
  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  struct Layer {
    std::string id;
    std::filesystem::path path;
    std::optional<uint64_t> draft_bytes;  // Unset if the node has the layer already.
  };

  void Begin(kj::Promise<void> work);
  Task<void> Conclude(kj::Promise<void> work);
  Task<void> DoImport(Fd archive, std::string tag);
  Task<void> ImportLayer(images::Blob blob, std::filesystem::path source, std::string step);
  Task<void> DoCommit(Source source, kj::Own<jail::Jail> jail, Fd root);
  Task<void> DoReceive(Unpacker::Ptr reader, std::string name);
  Task<void> Fit(std::string config);
  Task<void> AddLayer(UnpackStep step);
  void StartFrom(const images::Image& base);
  std::filesystem::path HostTreeOf(const images::Image& image) const;

  // Plans a step that writes into a new draft directory, on top of the layers made so far.
  UnpackStep Plan(images::UnpackRequest::Step kind);
  Task<images::Unpacked> Run(UnpackStep step);
  std::string NextId(const std::string& digest) const;
  void Stack(const std::string& id, const std::filesystem::path& draft, uint64_t bytes);
  kj::Promise<void> CleanUp();

  const Parts parts_;
  ImageRecord record_;
  std::vector<Layer> layers_;
  std::vector<std::filesystem::path> drafts_;
  std::vector<std::shared_ptr<void>> pins_;
  Progress progress_;
  std::set<std::string> warnings_;
  std::optional<std::pair<uint64_t, std::string>> quota_;
  bool keeping_ = false;
  kj::Own<kj::PromiseFulfiller<void>> cancel_;
  kj::ForkedPromise<void> cancelled_ = nullptr;
  kj::ForkedPromise<void> unpacked_ = nullptr;
};

}  // namespace splox

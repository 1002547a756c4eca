// Makes an image from an archive, from a sandbox's files, or from a part of an exported sandbox.
#pragma once

#include <memory>
#include <set>

#include "supervisor/config/config.h"
#include "supervisor/images/unpacker.h"

namespace splox {

// An image in the making. Unless it is kept, it leaves nothing once its work has ended.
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
    std::function<kj::Promise<void>(Work work)> while_frozen;
  };

  ImageJob(const Parts& parts, std::string name, std::string source);
  ~ImageJob() noexcept;

  // Call one of them, once.
  void Import(Fd archive, const std::string& tag);
  void Commit(const Source& source);

  // From the part `name` of a sandbox's archive, with all but the layers of `like`. It is kept as
  // one that was replaced, so that the archive does not decide what a name means here.
  void Receive(Unpacker::Ptr reader, const std::string& name, const images::Image& like);

  kj::Promise<void> WhenUnpacked() { return unpacked_.addBranch(); }
  Task<ImageRecord> Keep();
  void Cancel() { cancel_->fulfill(); }

  const Progress& progress() const { return progress_; }
  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  struct Layer {
    std::string id;
    std::filesystem::path path;
    std::optional<uint64_t> draft_bytes;  // Unless the node has it already.
  };

  void Begin(kj::Promise<void> work);
  Task<void> Conclude(kj::Promise<void> work);
  Task<void> DoImport(Fd archive, std::string tag);
  Task<void> ImportLayer(images::Blob blob, std::filesystem::path source, std::string step);
  Task<void> DoCommit(Source source, kj::Own<jail::Jail> jail, Fd root);
  Task<void> DoReceive(Unpacker::Ptr reader, std::string name);

  // Into a new draft on the layers so far.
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
  bool keeping_ = false;
  kj::Own<kj::PromiseFulfiller<void>> cancel_;
  kj::ForkedPromise<void> cancelled_ = nullptr;
  kj::ForkedPromise<void> unpacked_ = nullptr;
};

}  // namespace splox

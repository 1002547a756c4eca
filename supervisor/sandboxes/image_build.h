// Builds an image from steps that a client asks for, and remembers each step for later builds.
// ImageBuild in rpc/node.capnp explains the terms.
#pragma once

#include "supervisor/images/image_job.h"
#include "supervisor/sandboxes/sandboxes.h"

namespace splox {

class ImageBuild : public std::enable_shared_from_this<ImageBuild> {
 public:
  struct Parts {
    const ImageJob::Parts& jobs;
    Sandboxes& sandboxes;
    Volumes& volumes;
    Grants& grants;  // Of the tenant that builds.
  };

  // Of `spec`, only the network, the limits and `nested` count.
  ImageBuild(Parts parts, const std::string& name, const Spec& spec);
  ~ImageBuild() noexcept;

  // Returns a tree and its config.
  std::pair<std::string, std::string> Begin(const std::string& image);

  std::string Find(const std::string& tree, const std::string& key);

  // The sandbox is removed when the last copy of the returned pointer is gone.
  Task<SandboxPtr> Open(std::string tree, std::vector<MountSpec> caches);

  // These two make a tree that Keep() or KeepSandbox() names.
  std::shared_ptr<ImageJob> Upload(Fd archive);
  std::shared_ptr<ImageJob> Place(const std::string& tree, const std::string& from,
                                  const images::Placement& placement);

  // `parent` is the tree that the step began with, and is empty for an upload.
  Task<std::string> Keep(std::shared_ptr<ImageJob> job, std::string parent, std::string key);
  Task<std::string> KeepSandbox(SandboxPtr sandbox, std::string parent, std::string key);

  std::shared_ptr<ImageJob> Finish(const std::string& tree, const std::string& config,
                                   const std::string& source);

 private:
  struct Tree {
    images::Image image;  // Has only layers.
    std::vector<std::shared_ptr<void>> pins;
    bool is_upload = false;
  };

  const Tree& Get(const std::string& tree) const;
  std::string Add(images::Image image);
  std::string AddStep(const std::string& parent, const std::string& key, const std::string& layer);
  std::string KeyOf(const std::string& parent, const std::string& key) const;
  std::shared_ptr<ImageJob> NewJob(const std::string& source = "");
  uint64_t BytesOfOtherImages() const;
  std::optional<kj::Promise<void>> PrepareCaches(const std::vector<MountSpec>& caches);

  const Parts parts_;
  ImageStore& images_ = parts_.jobs.images;
  const std::string name_;
  const Spec spec_;
  const std::shared_ptr<const void> share_;
  std::map<std::string, Tree> trees_;
  std::map<std::string, std::string> steps_;  // From a key to a layer.
  std::vector<std::string> new_caches_;       // The volumes to remove if the build fails.
};

}  // namespace splox

#include "supervisor/sandboxes/commit.h"

namespace splox {

void CommitSandbox(ImageJob& job, const std::shared_ptr<Sandbox>& sandbox) {
  ImageJob::Source source{.image_id = sandbox->spec().image_id};
  for (const MountSpec& mount : sandbox->spec().mounts)
    source.mount_targets.push_back(mount.target);
  source.while_frozen = [sandbox](ImageJob::Source::Work work) {
    return sandbox->freezer().WhileFrozen([&own = *sandbox, work = std::move(work)](Fd root) {
      return work(own.jail(), std::move(root));
    });
  };
  job.Commit(source);
}

}  // namespace splox

#include "supervisor/sandboxes/commit.h"

namespace splox {

void CommitSandbox(ImageJob& job, const std::shared_ptr<Sandbox>& sandbox) {
  const Spec& spec = sandbox->spec();
  ImageJob::Source source{.image_id = spec.image_id, .user = spec.user};
  if (!spec.workdir.empty()) source.workdir = spec.login.workdir;
  for (const auto& mounts : {spec.mounts, spec.volumes}) {
    for (const MountSpec& mount : mounts) source.mount_targets.push_back(mount.target);
  }
  if (!spec.is_bare)
    source.left_out = {spec.login.Absolute("~/harness"), "/tmp", jail::kServicesPlace};
  source.while_frozen = [sandbox](ImageJob::Source::Work work) {
    return sandbox->freezer().WhileFrozen([&own = *sandbox, work = std::move(work)](Fd root) {
      return work(own.jail(), std::move(root));
    });
  };
  job.Commit(source);
}

}  // namespace splox

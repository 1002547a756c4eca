#include "supervisor/sandboxes/jail_builder.h"

#include <algorithm>

namespace splox {

jail::JailRequest JailBuilder::Plan(const std::string& id, const Spec& spec,
                                    const std::string& tenant, bool pooled) {
  jail::JailRequest request{.id = id, .limits = spec.limits, .debugging = spec.debugging};
  jail::LaunchSpec& tree = request.tree;
  images_.Describe(images_.Get(spec.image_id), tree);
  catalog_.Describe(tenant, spec.secrets, pooled, tree);
  tree.set_scratch_bytes(spec.disk_bytes);
  tree.set_shm_bytes(spec.limits.memory_bytes / 4);

  std::vector<MountSpec> mounts = spec.mounts;
  if (spec.harness) mounts.push_back(*spec.harness);
  std::ranges::stable_sort(mounts, {}, &MountSpec::target);  // Parents first.
  for (const MountSpec& mount : mounts) {
    jail::HostMount& planned = *tree.add_mounts();
    planned.set_source(mount.source);
    planned.set_target(mount.target);
    planned.set_writable(mount.writable);
    planned.set_private_copy(mount.private_copy);
    planned.set_owner_is_user(true);
  }
  return request;
}

}  // namespace splox

#include "supervisor/sandboxes/jail_builder.h"

#include <algorithm>

#include "supervisor/sandboxes/spec/login.h"
#include "supervisor/store/tenant_names.h"

namespace splox {

void JailBuilder::BindToImage(Spec& spec) const {
  spec.image = images_.NameFor(spec.image.empty() ? images::HostImage::kName : spec.image);
  spec.image_id = images_.IdOf(spec.image);
  spec.login = ChooseLogin(images_.Get(spec.image_id), spec, ids_.shared());
}

jail::JailRequest JailBuilder::Plan(const std::string& id, const Spec& spec,
                                    const std::string& tenant, bool pooled) {
  jail::JailRequest request{.id = id, .limits = spec.limits};
  request.filter = {.tracing = spec.debugging || !config_.ptrace_needs_debugging,
                    .nested = spec.nested,
                    .splicing = true};
  jail::LaunchSpec& tree = request.tree;
  images_.Describe(images_.Get(spec.image_id), tree);
  jail::DescribeLogin(spec.login, tree);
  spec.is_bare ? DescribeBare(tree) : catalog_.Describe(tenant, spec.secrets, pooled, tree);
  tree.set_has_sys(true);
  tree.set_scratch_bytes(spec.disk_bytes);
  tree.set_shm_bytes(spec.limits.memory_bytes / 4);

  const int first = tree.mounts_size();
  const auto add = [&tree](const MountSpec& mount) -> jail::HostMount& {
    jail::HostMount& planned = *tree.add_mounts();
    planned.set_source(mount.source);
    planned.set_target(mount.target);
    planned.set_writable(mount.writable);
    planned.set_private_copy(mount.private_copy);
    return planned;
  };
  for (const MountSpec& mount : spec.mounts) add(mount).set_owner_is_user(true);
  if (spec.harness) add(*spec.harness).set_owner_is_user(true);
  for (const MountSpec& volume : spec.volumes) {
    jail::HostMount& planned = add(volume);
    planned.set_source(WithTenant(volume.source, tenant));
    planned.mutable_volume()->set_uid(spec.login.uid);
    planned.mutable_volume()->set_gid(spec.login.gid);
  }
  const auto parents_first = [](auto* a, auto* b) { return a->target() < b->target(); };
  std::stable_sort(tree.mutable_mounts()->pointer_begin() + first,
                   tree.mutable_mounts()->pointer_end(), parents_first);
  return request;
}

// As in Docker, the files by which programs find hosts are mounts, and so stay out of the image.
void JailBuilder::DescribeBare(jail::LaunchSpec& tree) const {
  tree.set_home_in_root(true);
  tree.set_tmp_in_root(true);
  const std::filesystem::path host = images_.host().Tree(images::HostImage::Version());
  for (const std::string file : {"/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}) {
    jail::HostMount& mount = *tree.add_mounts();
    mount.set_source(host / ("root" + file));
    mount.set_target(file);
    mount.set_owner_is_user(true);
    mount.set_private_copy(true);
  }
}

}  // namespace splox

#include "supervisor/sandboxes/spec/change.h"

#include "base/errors.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/spec/login.h"

namespace splox {
namespace {

// Returns whether there was one.
bool RemoveMountAt(Spec& spec, const std::string& target) {
  const std::string normal = NormalTarget(target, spec.login);
  const auto is_there = [&](const MountSpec& mount) { return mount.target == normal; };
  return std::erase_if(spec.mounts, is_there) + std::erase_if(spec.volumes, is_there) > 0;
}

void TakeAway(Spec& spec, rpc::SpecChange::Reader change) {
  for (const auto target : change.getUnmount()) {
    if (!RemoveMountAt(spec, FromWire(target)))
      Fail("the sandbox has no mount or volume at " + Quoted(FromWire(target)) + ".");
  }
  for (const auto text : change.getUnset()) {
    const std::string name = FromWire(text);
    if (spec.env.erase(name) + spec.secrets.erase(name) + spec.labels.erase(name) == 0)
      Fail("the sandbox has no variable, secret or label " + Quoted(name) + ".");
  }
}

}  // namespace

void PrepareToMerge(Spec& base, Spec& asked) {
  if (!asked.user.empty() && asked.user != base.user && asked.user != base.login.name) {
    Fail(
        "a sandbox keeps its user, who owns its files. Leave out --user. `exec --user` runs a "
        "command as any account.");
  }
  if (!asked.workdir.empty()) ChangeWorkdir(base.login, asked.workdir);
  asked.user.clear();
  asked.login = {};
  asked.image_id.clear();
  asked.copy_of.clear();
}

Spec ApplyChange(Spec base, Spec asked, rpc::SpecChange::Reader change) {
  if (!asked.image.empty() && asked.image != base.image) {
    Fail("a sandbox keeps its image, on which its files lie. Leave out --image.");
  }
  if (asked.has_harness() && !(asked.harness && base.harness)) {
    Fail(
        "only a harness that is mounted with --harness can change, and only to another such one. "
        "Create a new sandbox instead.");
  }
  if (asked.disk_bytes != 0 && asked.disk_bytes < base.disk_bytes) {
    Fail("a disk cannot shrink, and this one has " + FormatSize(base.disk_bytes) + ".");
  }
  PrepareToMerge(base, asked);
  TakeAway(base, change);
  for (const auto list : {&Spec::mounts, &Spec::volumes}) {
    for (const MountSpec& mount : std::exchange(asked.*list, {})) {
      RemoveMountAt(base, mount.target);
      (base.*list).push_back(mount);
    }
  }
  asked.network = {};
  base.network = base.network.Widened(change.getSpec());
  return MergeSpecs(std::move(base), asked);
}

std::vector<std::string> ChangesForNextStart(const Spec& before, const Spec& after) {
  const std::pair<const char*, bool> options[] = {
      {"--harness", before.harness != after.harness},
      {"--mount", before.mounts != after.mounts},
      {"--volume", before.volumes != after.volumes},
      {"--disk", before.disk_bytes != after.disk_bytes},
      {"--nested", before.nested != after.nested},
      {"--debugging", before.debugging != after.debugging},
      {"services", before.services != after.services}};
  std::vector<std::string> changed;
  for (const auto& [option, differs] : options) {
    if (differs) changed.emplace_back(option);
  }
  return changed;
}

}  // namespace splox

// Turns a sandbox's spec into a jail: its image, its tools, its mounts and its limits.
#pragma once

#include <filesystem>
#include <string>

#include "jail/host/jailer.h"
#include "jail/host/leftovers.h"
#include "supervisor/images/image_store.h"
#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/tenants/tool_catalog.h"

namespace splox {

class JailBuilder {
 public:
  JailBuilder(EventLoop& loop, const Config& config, jail::Jailer& jailer,
              const jail::IdRanges& ids, const ImageStore& images, ToolCatalog& catalog,
              std::filesystem::path state_dir)
      : config_(config),
        jailer_(jailer),
        ids_(ids),
        images_(images),
        catalog_(catalog),
        state_dir_(std::move(state_dir)),
        leftovers_(loop) {}

  // Looks up the spec's image, and sets its `image_id` and its `login`.
  void BindToImage(Spec& spec) const;

  // Describes the jail of an ephemeral sandbox. A named sandbox adds its disk and its socket. The
  // source of a volume's mount is still the volume's name.
  jail::JailRequest Plan(const std::string& id, const Spec& spec, const std::string& tenant,
                         bool pooled = false);

  // Whether the sandboxes of both tenants see the same ~/tools, if they have no secrets.
  bool ShowsSameTools(const std::string& tenant, const std::string& other) {
    return catalog_.TextFor(tenant) == catalog_.TextFor(other);
  }

  // Where a named sandbox's pid 1 listens.
  std::filesystem::path InitSocket(const std::string& id) const {
    return state_dir_ / "jails" / (id + ".sock");
  }

  jail::Jailer& jailer() const { return jailer_; }
  jail::Leftovers& leftovers() { return leftovers_; }
  const jail::IdRanges& ids() const { return ids_; }
  const std::filesystem::path& state_dir() const { return state_dir_; }

 private:
  void DescribeBare(jail::LaunchSpec& tree) const;

  const Config& config_;
  jail::Jailer& jailer_;
  const jail::IdRanges& ids_;
  const ImageStore& images_;
  ToolCatalog& catalog_;
  const std::filesystem::path state_dir_;
  jail::Leftovers leftovers_;
};

}  // namespace splox

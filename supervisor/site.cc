#include "supervisor/site.h"

#include <algorithm>

#include "base/wording.h"

namespace splox {

namespace {

namespace fs = std::filesystem;

constexpr const char* kForGateway[] = {"SSL_CERT_FILE", "SSL_CERT_DIR", "TZ"};

std::vector<std::string> Models(const Config& config) {
  std::set<std::string> models;
  for (const auto* table : {&config.providers, &config.endpoints}) {
    for (const auto& [name, provider] : *table)
      models.insert(provider.models.begin(), provider.models.end());
  }
  return {models.begin(), models.end()};
}

std::vector<std::string> ModelsOfEveryone(const Config& config) {
  const auto is_admin = [](const auto& client) { return client.second.admin; };
  return std::ranges::all_of(config.clients, is_admin) ? Models(config)
                                                       : std::vector<std::string>();
}

}  // namespace

Site::Site(EventLoop& loop, Config config, const fs::path& state_dir)
    : loop(loop),
      config(std::move(config)),
      state_dir(state_dir),
      program_dir(fs::read_symlink("/proc/self/exe").parent_path()),
      space(state_dir, disks, this->config.reserve),
      store(state_dir / "node.db"),
      events(loop, store.database(), "node_events"),
      audit(loop, store.database(), "audit"),
      artifacts(loop, store, state_dir / "artifacts"),
      ids(this->config.first_id, this->config.id_ranges),
      jailer(loop, ids,
             {program_dir / "splox-jail", state_dir / "jails", "splox-node-" + store.NodeId()}),
      disks(state_dir / "disks", jailer.program()),
      images(loop, store, state_dir),
      projection(program_dir / "share", state_dir / "runtime", ModelsOfEveryone(this->config)),
      mirrors(loop, this->config, ids, state_dir / "git"),
      gateway(loop, ids, program_dir / "splox-gateway", kForGateway),
      router(loop, store.NodeId(), this->config.subnet, state_dir / "jails/routed"),
      proxy_authority(state_dir / "proxy-authority.pem", projection.directory()) {
  for (const auto& [key, package] : this->config.packages) {
    if (package.in_sandbox && package.enabled) projection.ShowCode(key, package.folder);
  }
  PublishTools();
}

std::string Site::WhyAbsent(const std::string& tenant, const std::string& package,
                            const std::string& tool) {
  const auto broken = broken_packages.find(package);
  if (broken != broken_packages.end()) return "its package cannot be loaded: " + broken->second;
  return GrantsOf(tenant).config.packages.at(package).WhyAbsent(tool);
}

void Site::PublishTools() {
  const std::vector<std::string> keys = KeysOf(config.packages);
  projection.Publish({keys.begin(), keys.end()}, std::bind_front(&Site::WhyAbsent, this, ""));
  catalogs_.clear();
}

const std::string& Site::CatalogOf(const std::string& tenant) {
  std::string& text = catalogs_[tenant];
  if (text.empty()) {
    text = projection.Catalog(std::bind_front(&Site::WhyAbsent, this, tenant), {},
                              Models(GrantsOf(tenant).config));
  }
  return text;
}

Grants& Site::GrantsOf(const std::string& tenant) {
  return grants_.try_emplace(tenant, config, tenant).first->second;
}

jail::JailRequest Site::PlanJail(const std::string& id, const Spec& spec,
                                 const std::string& tenant) {
  jail::JailRequest request{.id = id, .limits = spec.limits, .debugging = spec.debugging};
  jail::LaunchSpec& tree = request.tree;
  images.Describe(images.Get(spec.image_id), tree);
  const auto why_absent = std::bind_front(&Site::WhyAbsent, this, tenant);
  projection.Describe(spec.secrets.empty() ? CatalogOf(tenant)
                                           : projection.Catalog(why_absent, spec.secrets,
                                                                Models(GrantsOf(tenant).config)),
                      tree);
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
    planned.set_owner_is_user(true);
  }
  return request;
}

fs::path Site::InitSocket(const std::string& id) const {
  return state_dir / "jails" / (id + ".sock");
}

}  // namespace splox

#include "supervisor/sandboxes/image_build.h"

#include <algorithm>

#include "base/config_advice.h"
#include "base/host_root.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "images/digest.h"
#include "rpc/image_name.h"
#include "supervisor/sandboxes/commit.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr long kMostBuildsOfATenant = 8;
constexpr size_t kMostTrees = 4096;
constexpr uint64_t kBytesOfAnImage = 64 << 10;  // So that images without steps count too.
constexpr double kCachePollSeconds = 0.05;

}  // namespace

ImageBuild::ImageBuild(Parts parts, const std::string& name, const Spec& spec)
    : parts_(parts),
      name_(WithTenant(name, parts.grants.tenant)),
      spec_{.limits = spec.limits,
            .disk_bytes = spec.disk_bytes,
            .network = spec.network,
            .nested = spec.nested},
      share_(parts.grants.unpackers) {
  ImageStore::CheckName(name);
  ImageStore::CheckName(name_);
  const Grants& grants = parts_.grants;
  if (grants.tenant.empty()) return;
  if (grants.client.builds == 0)
    Fail("this tenant may not build images. " + grants.HowToGet("builds", "") + "." +
         kReloadAdvice);
  if (share_.use_count() > 1 + kMostBuildsOfATenant)
    FailForNow(
        "a tenant has at most 8 builds, diffs, exports and imports at a time. Wait for one to "
        "end.");
}

ImageBuild::~ImageBuild() noexcept {
  trees_.clear();
  EventLoop& loop = parts_.jobs.loop;
  loop.Detach(kj::evalNow([this] { return images_.Sweep().ignoreResult(); }));
  for (const std::string& cache : new_caches_) {
    if (parts_.volumes.by_name().contains(cache) && parts_.sandboxes.UsersOfVolume(cache).empty())
      loop.Detach(kj::evalNow([&] { return parts_.volumes.Remove(cache); }));
  }
}

std::pair<std::string, std::string> ImageBuild::Begin(const std::string& image) {
  if (image == "scratch") return {Add({}), ""};
  const std::string name = images_.NameFor(image, parts_.grants);
  if (!parts_.grants.HasImage(name)) {
    Fail("this tenant has no image " + Quoted(image) + ". " + parts_.grants.HowToGet("images", "") +
         "." + kReloadAdvice);
  }
  const images::Image& base = images_.Get(images_.IdOf(name));
  images::Image tree;
  tree.set_on_host(base.on_host());
  *tree.mutable_layers() = base.layers();
  // A Dockerfile that expects the image as its makers built it may add an account with our id.
  if (base.has_config() && base.ends_in_fit()) tree.mutable_layers()->RemoveLast();
  return {Add(std::move(tree)), base.config()};
}

const ImageBuild::Tree& ImageBuild::Get(const std::string& tree) const {
  const auto found = trees_.find(tree);
  if (found == trees_.end()) Fail("this build has no tree " + Quoted(tree));
  return found->second;
}

// A layer's id stands for all below it, so equal ids of trees mean equal files.
std::string ImageBuild::Add(images::Image image) {
  if (trees_.size() >= kMostTrees) Fail("a build has at most 4096 steps");
  std::string id = image.layers().empty() ? "scratch" : *image.layers().rbegin();
  if (image.on_host()) id += " on host " + std::to_string(images::HostImage::Version());
  const auto [at, is_new] = trees_.try_emplace(id);
  if (!is_new) return id;
  image.set_id("tree " + RandomId(16));
  for (const std::string& layer : image.layers()) at->second.pins.push_back(images_.Pin(layer));
  at->second.pins.push_back(images_.Lend(image));
  at->second.image = std::move(image);
  return id;
}

std::string ImageBuild::KeyOf(const std::string& parent, const std::string& key) const {
  return images::DigestOf(parts_.grants.tenant + "\n" + parent + "\n" + key);
}

std::string ImageBuild::AddStep(const std::string& parent, const std::string& key,
                                const std::string& layer) {
  if (!parent.empty() && Get(parent).is_upload) Fail("an upload is only a source for a placement");
  images::Image image = parent.empty() ? images::Image() : Get(parent).image;
  image.add_layers(layer);
  // A step without a key is listed too, since the list says what counts towards the quota.
  if (!parent.empty()) steps_[KeyOf(parent, key.empty() ? RandomId(16) : key)] = layer;
  return Add(std::move(image));
}

std::string ImageBuild::Find(const std::string& tree, const std::string& key) {
  const auto own = steps_.find(KeyOf(tree, key));
  const std::string layer = own != steps_.end() ? own->second : images_.FindStep(KeyOf(tree, key));
  return layer.empty() ? "" : AddStep(tree, key, layer);
}

// Returns what to wait for before asking again, or nothing if all the caches exist and are free.
std::optional<kj::Promise<void>> ImageBuild::PrepareCaches(const std::vector<MountSpec>& caches) {
  const Grants& grants = parts_.grants;
  for (const MountSpec& cache : caches) {
    const std::string name = WithTenant(cache.source, grants.tenant);
    const auto found = parts_.volumes.by_name().find(name);
    if (found == parts_.volumes.by_name().end()) {
      parts_.sandboxes.RequireRoomFor(grants.tenant, {.disk = grants.config.disk});
      new_caches_.push_back(name);
      return parts_.volumes.Create(name, grants.config.disk).ignoreResult();
    }
    if (!found->second.whole || !parts_.sandboxes.UsersOfVolume(name).empty())
      return parts_.jobs.loop.After(kCachePollSeconds);
  }
  return std::nullopt;
}

Task<SandboxPtr> ImageBuild::Open(std::string tree, std::vector<MountSpec> caches) {
  constexpr size_t kDigitsOfACache = 12;
  for (MountSpec& cache : caches)
    cache.source =
        "build-cache-" + images::Layers::IdOf("", cache.source).substr(0, kDigitsOfACache);
  while (auto pending = PrepareCaches(caches)) co_await *pending;
  Spec spec = spec_;
  spec.is_bare = true;
  spec.image = name_;
  spec.image_id = Get(tree).image.id();
  spec.login.workdir = "/";
  spec.login = spec.login.Or(IsHostRoot());
  spec.volumes = std::move(caches);
  const std::string name = WithTenant("build-" + RandomId(6), parts_.grants.tenant);
  const auto lease = [self = shared_from_this()](SandboxPtr made) {
    const auto remove = [self, made](Sandbox*) {
      self->parts_.jobs.loop.Detach(self->parts_.sandboxes.Remove(made).attach(kj::cp(self)));
    };
    return SandboxPtr(made.get(), remove);
  };
  auto made = parts_.jobs.loop.RunToEnd(
      parts_.sandboxes.CreateNamed(name, spec, Sandbox::Origin()).then(lease));
  co_return co_await made;
}

uint64_t ImageBuild::BytesOfOtherImages() const {
  uint64_t bytes = 0;
  std::set<std::string> layers;
  for (const ImageRecord& record : images_.records()) {
    if (rpc::BuilderOfImage(record.name) != parts_.grants.tenant) continue;
    bytes += kBytesOfAnImage;
    // The image that this build replaces counts only with the steps that the build has found.
    if (record.name == name_ && !record.replaced) continue;
    for (const images::Image::Step& step : record.image.steps()) layers.insert(step.layer());
  }
  for (const auto& [key, layer] : steps_) {
    if (images_.FindStep(key) == layer) layers.insert(layer);
  }
  for (const std::string& layer : layers) bytes += images_.layers().Bytes(layer);
  return bytes;
}

std::shared_ptr<ImageJob> ImageBuild::NewJob(const std::string& source) {
  auto job = std::make_shared<ImageJob>(parts_.jobs, name_, source);
  const Grants& grants = parts_.grants;
  if (grants.tenant.empty()) return job;
  const uint64_t quota = grants.client.builds, used = BytesOfOtherImages() + grants.building_bytes;
  job->Limit(quota - std::min(quota, used),
             "the images that this tenant builds take at most " + FormatSize(quota) +
                 ". Remove some, or have the operator raise builds in [clients." + grants.tenant +
                 "]." + kReloadAdvice);
  return job;
}

std::shared_ptr<ImageJob> ImageBuild::Upload(Fd archive) {
  auto job = NewJob();
  job->Upload(std::move(archive));
  return job;
}

std::shared_ptr<ImageJob> ImageBuild::Place(const std::string& tree, const std::string& from,
                                            const images::Placement& placement) {
  images::Image source;
  std::shared_ptr<void> pin;
  if (!from.empty()) source = Get(from).image;
  // An upload serves one placement, and stops counting towards the quota when that begins.
  if (!from.empty() && Get(from).is_upload) {
    pin = images_.Pin(source.layers(0));
    trees_.erase(from);
  }
  auto job = NewJob();
  job->Place(Get(tree).image, source, placement);
  return job;
}

Task<std::string> ImageBuild::Keep(std::shared_ptr<ImageJob> job, std::string parent,
                                   std::string key) {
  KJ_DEFER(job->Cancel());
  const std::string layer = co_await job->KeepLayer();
  const std::string id = AddStep(parent, key, layer);
  Tree& tree = trees_.at(id);
  tree.is_upload = parent.empty();
  uint64_t& building = parts_.grants.building_bytes;
  const uint64_t bytes = images_.layers().Bytes(layer);
  building += bytes;
  tree.pins.emplace_back(nullptr, [&building, bytes](void*) { building -= bytes; });
  co_return id;
}

Task<std::string> ImageBuild::KeepSandbox(SandboxPtr sandbox, std::string parent, std::string key) {
  auto job = NewJob();
  CommitSandbox(*job, sandbox);
  const std::string tree = co_await Keep(job, std::move(parent), std::move(key));
  co_await parts_.sandboxes.Remove(parts_.sandboxes.Get(sandbox->name()));
  co_return tree;
}

std::shared_ptr<ImageJob> ImageBuild::Finish(const std::string& tree, const std::string& config,
                                             const std::string& source) {
  images::Image built = Get(tree).image;
  if (Get(tree).is_upload) Fail("an upload is only a source for a placement");
  for (const auto& [key, layer] : steps_) {
    images::Image::Step& step = *built.add_steps();
    step.set_key(key);
    step.set_layer(layer);
  }
  auto job = NewJob(source.empty() ? "a Dockerfile" : source);
  job->Finish(built, config);
  new_caches_.clear();
  return job;
}

}  // namespace splox

#include "supervisor/sandboxes/spares.h"

#include <fcntl.h>
#include <mntent.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "supervisor/sandboxes/pool.h"
#include "supervisor/sandboxes/spec/prebuilt.h"
#include "supervisor/store/ids.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kMostKindsOfSpares = 4;
constexpr char kMountTable[] = "/proc/self/mounts";

// A spare keeps the host's directories in use, so it does not wait for long.
constexpr double kDemandSeconds = 60;

// For the first call in the one just taken.
constexpr double kSpareDelaySeconds = 0.02;

// Of the id ranges: up to the first spares are built, and from the second they are discarded.
constexpr double kPlentyOfIds = 0.5, kScarceIds = 0.7;

std::vector<MountSpec> MountsOf(const Spec& spec) {
  std::vector<MountSpec> mounts = spec.mounts;
  mounts.push_back(*spec.harness);
  return mounts;
}

bool IsBelow(const std::string& path, const std::string& directory) {
  return path.starts_with(directory == "/" ? directory : directory + "/");
}

// Deleting the inner one's mount point on the host would take it from a waiting sandbox.
bool HasNestedMounts(const Spec& spec) {
  const std::vector<MountSpec> mounts = MountsOf(spec);
  return std::ranges::any_of(mounts, [&](const MountSpec& outer) {
    return std::ranges::any_of(mounts,
                               [&](auto& inner) { return IsBelow(inner.target, outer.target); });
  });
}

std::vector<std::pair<std::string, std::string>> ReadHostMounts() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent(kMountTable, "re"), endmntent);
  if (!table) FailWithErrno("read", kMountTable);
  std::vector<std::pair<std::string, std::string>> mounts;
  while (const mntent* entry = getmntent(table.get()))
    mounts.emplace_back(entry->mnt_dir, entry->mnt_opts);
  return mounts;
}

// The number of an inode that is mounted is not given to another.
std::string IdentityOf(const std::string& path) {
  struct stat file {};
  stat(path.c_str(), &file);
  return kj::str(' ', file.st_dev, ':', file.st_ino, ':', file.st_uid, ':', file.st_gid, ':',
                 file.st_mode)
      .cStr();
}

}  // namespace

Spares::Spares(const Sandbox::Parts& parts, const Config& config, const Sandbox::Hooks& hooks)
    : parts_(parts),
      config_(config),
      hooks_(hooks),
      mount_table_(Open(kMountTable, O_RDONLY)),
      host_mounts_(ReadHostMounts()) {}

std::shared_ptr<Sandbox> Spares::Take(const Spec& asked, const std::string& tenant,
                                      bool ephemeral) {
  if (!CanBePrebuilt(asked, PrebuiltKind::kSpare)) return nullptr;
  if (config_.pool == 0 || HasNestedMounts(asked)) return nullptr;
  const Spec spec = AsBuilt(asked, PrebuiltKind::kSpare);
  const auto found = std::ranges::find_if(shelves_, [&](const auto& shelf) {
    return shelf->tenant == tenant && shelf->ephemeral == ephemeral &&
           BuildsTheSame(shelf->spec, spec, PrebuiltKind::kSpare);
  });
  const bool is_repeated = found != shelves_.end();
  if (is_repeated) {
    shelves_.splice(shelves_.begin(), shelves_, found);
  } else {
    shelves_.push_front(std::make_shared<Shelf>(Shelf{spec, tenant, ephemeral}));
  }
  Shelf& shelf = *shelves_.front();
  shelf.asked_at = SteadySeconds();
  size_t place = 0;
  DropShelves([&place](const Shelf&) { return ++place > kMostKindsOfSpares; });
  expiring_ = DropUnasked().Promise().eagerlyEvaluate(nullptr);
  if (!is_repeated) return nullptr;

  if (std::string host = DescribeHost(spec); host != shelf.host) {
    Clear(shelf);
    shelf.host = std::move(host);
  }
  if (!std::exchange(filling_, true)) filled_ = Fill().Promise().eagerlyEvaluate(nullptr);
  while (!shelf.ready.empty()) {
    std::shared_ptr<Sandbox> spare = std::move(shelf.ready.front());
    shelf.ready.pop_front();
    if (spare->has_processes() && spare->jail().alive()) return spare;
    Discard(spare);
  }
  return nullptr;
}

// Changes if a new sandbox would see other files than a waiting one.
std::string Spares::DescribeHost(const Spec& spec) {
  if (pollfd table{mount_table_, POLLPRI}; poll(&table, 1, 0) > 0) host_mounts_ = ReadHostMounts();
  std::string text = std::to_string(images::HostImage::Version());
  for (const MountSpec& mount : MountsOf(spec)) {
    std::error_code gone;
    const std::string source = std::filesystem::canonical(mount.source, gone);
    text += IdentityOf(source);
    for (const auto& [place, options] : host_mounts_) {
      if (gone || (place != source && !IsBelow(place, source) && !IsBelow(source, place))) continue;
      text.append(place).append(options).append(IdentityOf(place));
    }
  }
  return text;
}

void Spares::Forget(const std::string& image_id) {
  DropShelves([&](const Shelf& shelf) { return shelf.spec.image_id == image_id; });
}

void Spares::YieldIds() {
  if (parts_.jails.ids().used() >= kScarceIds) DropShelves([](const Shelf&) { return true; });
}

size_t Spares::size() const {
  size_t count = 0;
  for (const auto& shelf : shelves_) count += shelf->ready.size();
  return count;
}

void Spares::Clear(Shelf& shelf) {
  for (const auto& spare : std::exchange(shelf.ready, {})) Discard(spare);
  shelf.host.clear();
}

void Spares::Discard(const std::shared_ptr<Sandbox>& sandbox) {
  auto removed = sandbox->Remove().eagerlyEvaluate([](kj::Exception&& failure) {
    log::Warning("cannot remove a spare sandbox: ", failure.getDescription());
  });
  discarded_ = discarded_.then([removed = kj::mv(removed)]() mutable { return kj::mv(removed); })
                   .eagerlyEvaluate(nullptr);
}

void Spares::DropShelves(const std::function<bool(const Shelf&)>& unwanted) {
  std::erase_if(shelves_, [&](const auto& shelf) {
    if (!unwanted(*shelf)) return false;
    Clear(*shelf);
    return true;
  });
}

Task<void> Spares::DropUnasked() {
  while (!shelves_.empty()) {
    co_await parts_.loop.After(shelves_.back()->asked_at + kDemandSeconds - SteadySeconds());
    const double cutoff = SteadySeconds() - kDemandSeconds;
    DropShelves([cutoff](const Shelf& shelf) { return shelf.asked_at <= cutoff; });
  }
}

Task<void> Spares::Fill() {
  KJ_DEFER(filling_ = false);
  co_await parts_.loop.After(kSpareDelaySeconds);
  const auto has_room = [this](const auto& shelf) {
    return !shelf->host.empty() && shelf->ready.size() < config_.pool;
  };
  while (parts_.jails.ids().used() < kPlentyOfIds && std::ranges::any_of(shelves_, has_room)) {
    const std::shared_ptr<Shelf> shelf = *std::ranges::find_if(shelves_, has_room);
    try {
      co_await Build(shelf);
    } catch (...) {
      log::Warning("cannot build a spare sandbox: ", CurrentFailure());
      Clear(*shelf);
    }
  }
}

// A named one has a record that is not whole, so the next supervisor would sweep it.
Task<void> Spares::Build(std::shared_ptr<Shelf> shelf) {
  parts_.disks.space().RequireReserve();
  const std::string id = NewSandboxId(), host = shelf->host;
  const auto is_wanted = [&] {
    if (shelf->host == host && DescribeHost(shelf->spec) != host) Clear(*shelf);
    return shelf->host == host;
  };
  if (!is_wanted()) co_return;
  const Sandbox::Identity identity{id, WithTenant("_" + id, shelf->tenant), NowMilliseconds(),
                                   shelf->ephemeral, /*spare=*/true};
  auto spare = std::make_shared<Sandbox>(parts_, identity, shelf->spec, hooks_);
  KJ_DEFER(if (spare) Discard(spare));
  if (!identity.ephemeral) {
    parts_.store.AddSandbox(spare->NewRecord());
    auto created = spare->CreateDisk(Sandbox::Origin());
    co_await created;
  }
  if (!is_wanted()) co_return;
  co_await spare->Start();
  spare->jail().EndWithSupervisor(true);
  co_await WarmUp(spare->jail());
  co_await spare->ScanHarness();
  if (is_wanted()) shelf->ready.push_back(std::move(spare));
}

Task<void> Spares::Close() {
  DropShelves([](const Shelf&) { return true; });
  co_await filled_;
  auto discarded = std::exchange(discarded_, kj::READY_NOW);
  co_await discarded;
}

}  // namespace splox

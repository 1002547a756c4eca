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

constexpr char kMountTable[] = "/proc/self/mounts";

// A spare keeps the host's directories in use, so it is discarded once its spec has not been asked
// for in this time.
constexpr double kDemandSeconds = 60;

// After a spare is taken, the refill waits this long, so that the first call in that spare does not
// have to share the processor with the next build.
constexpr double kSpareDelaySeconds = 0.02;

// These are shares of the ranges of user ids. Spares are built while less than the first share is
// in use, and discarded once the second is reached.
constexpr double kPlentyOfIds = 0.5, kScarceIds = 0.7;

std::vector<MountSpec> MountsOf(const Spec& spec) {
  std::vector<MountSpec> mounts = spec.mounts;
  mounts.push_back(*spec.harness);
  return mounts;
}

bool IsBelow(const std::string& path, const std::string& directory) {
  return path.starts_with(directory == "/" ? directory : directory + "/");
}

// If one mount lies in another, deleting the inner mount point on the host would take that mount
// away from a waiting sandbox.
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

// Identifies the file at `path`. While an inode is mounted, no other file can get its number.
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
      host_mounts_(ReadHostMounts()),
      stock_(*this, config.pool) {}

std::shared_ptr<Sandbox> Spares::Take(const Spec& asked, const std::string& tenant,
                                      bool ephemeral) {
  if (!CanBePrebuilt(asked, PrebuiltKind::kSpare)) return nullptr;
  if (config_.pool == 0 || HasNestedMounts(asked)) return nullptr;
  const Spec spec = AsBuilt(asked, PrebuiltKind::kSpare);
  Shelf* repeated = stock_.Find([&](const SpareKind& kind) {
    return kind.tenant == tenant && kind.ephemeral == ephemeral &&
           BuildsTheSame(kind.spec, spec, PrebuiltKind::kSpare);
  });
  Shelf& shelf = repeated != nullptr ? *repeated : stock_.Add({spec, tenant, ephemeral});
  shelf.kind.asked_at = SteadySeconds();
  expiring_ = DropUnasked().Promise().eagerlyEvaluate(nullptr);
  if (repeated == nullptr) return nullptr;  // Spares are built only from the second request on.

  stock_.Refresh(shelf, DescribeHost(spec));
  stock_.Refill();
  return stock_.Take(shelf).value_or(nullptr);
}

// Returns a text that changes whenever a new sandbox would see other files than a waiting one.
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

void Spares::YieldIds() {
  if (parts_.jails.ids().used() >= kScarceIds) stock_.DropAll();
}

bool Spares::IsAlive(const std::shared_ptr<Sandbox>& spare) const {
  return spare->has_processes() && spare->jail().alive();
}

void Spares::Discard(std::shared_ptr<Sandbox> spare) {
  auto removed = spare->Remove().eagerlyEvaluate([](kj::Exception&& failure) {
    log::Warning("cannot remove a spare sandbox: ", failure.getDescription());
  });
  discarded_ = discarded_.then([removed = kj::mv(removed)]() mutable { return kj::mv(removed); })
                   .eagerlyEvaluate(nullptr);
}

Task<void> Spares::DropUnasked() {
  while (stock_.least_recently_used() != nullptr) {
    const double due = stock_.least_recently_used()->asked_at + kDemandSeconds;
    co_await parts_.loop.After(due - SteadySeconds());
    const double cutoff = SteadySeconds() - kDemandSeconds;
    stock_.DropIf([cutoff](const SpareKind& kind) { return kind.asked_at <= cutoff; });
  }
}

kj::Promise<void> Spares::BeforeRefill() { return parts_.loop.After(kSpareDelaySeconds); }

bool Spares::MayBuild() const { return parts_.jails.ids().used() < kPlentyOfIds; }

// Clearing the shelf ends the builds of this spec until it is asked for again.
bool Spares::OnBuildFailure(Shelf& shelf, const std::string& cause) {
  log::Warning("cannot build a spare sandbox: ", cause);
  stock_.Clear(shelf);
  return true;
}

// The record of a named spare is not marked whole, so the next supervisor would remove the spare.
Task<void> Spares::Build(std::shared_ptr<Shelf> shelf) {
  parts_.disks.space().RequireReserve();
  const std::string id = NewSandboxId(), host = shelf->host;
  const auto is_wanted = [&] {
    if (shelf->host == host && DescribeHost(shelf->kind.spec) != host) stock_.Clear(*shelf);
    return shelf->host == host;
  };
  if (!is_wanted()) co_return;
  const Sandbox::Identity identity{id, WithTenant("_" + id, shelf->kind.tenant), NowMilliseconds(),
                                   shelf->kind.ephemeral, /*spare=*/true};
  auto spare = std::make_shared<Sandbox>(parts_, identity, shelf->kind.spec, hooks_);
  KJ_DEFER(if (spare) Discard(spare));
  if (!identity.ephemeral) {
    parts_.store.AddSandbox(spare->recorder().NewRecord());
    auto created = spare->CreateDisk(Sandbox::Origin());
    co_await created;
  }
  if (!is_wanted()) co_return;
  co_await spare->Start();
  spare->jail().EndWithSupervisor(true);
  co_await WarmUp(spare->jail());
  co_await spare->tool_host().ScanHarness();
  if (is_wanted()) stock_.Put(*shelf, host, std::move(spare));
}

Task<void> Spares::Close() {
  co_await stock_.Close();
  auto discarded = std::exchange(discarded_, kj::READY_NOW);
  co_await discarded;
}

}  // namespace splox

#include "supervisor/sandboxes/disk.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/descriptors.h"
#include "base/log.h"
#include "base/names.h"
#include "jail/protocol/layout.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {
namespace {

// More than this is written out before the processes are paused.
constexpr uint64_t kMostUnwrittenInAPause = 4 << 20;

constexpr uint64_t kRoomForAClone = 2 << 20;

// The clock of files' times.
int64_t CoarseNow() {
  timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// A clone takes next to nothing, and restoring or exporting is a way out of a low store.
Task<void> RequireRoomForCopy(Site& site, std::string name) {
  if (site.space.FreeBytes() < kRoomForAClone) site.space.Balance();
  if (site.space.FreeBytes() < kRoomForAClone) site.space.RequireReserve();
  if (!site.ids.shared()) co_return;
  auto measure = [&disks = site.disks, name] { return disks.CostOfCopy(name); };
  const uint64_t bytes = co_await site.loop.ComputeOnThread<uint64_t>(std::move(measure));
  site.space.RequireReserve(bytes);
}

}  // namespace

DraftDisk::DraftDisk(Site& site, const std::string& owner)
    : site_(site), name_(owner + "-" + RandomId(6)) {}

DraftDisk::~DraftDisk() noexcept {
  if (!kept_) site_.loop.Detach(RemoveDisks(site_, {name_}));
}

Task<void> CopyDisk(Site& site, std::string from, std::string to) {
  co_await RequireRoomForCopy(site, from);
  auto copy = [&disks = site.disks, from, to] { disks.Copy(from, to); };
  co_await site.loop.OnThread(std::move(copy));
}

kj::Promise<void> FlushDisk(Site& site, const std::string& name) {
  return site.loop.OnThread([&disks = site.disks, name] { disks.Flush(name); });
}

kj::Promise<void> RemoveDisks(Site& site, std::vector<std::string> names) {
  return site.loop.OnThread(
      [&disks = site.disks, names = std::move(names)] { disks.Remove(names); });
}

Task<kj::Own<jail::Jail>> SandboxDisk::LaunchOn(std::function<jail::JailRequest()> plan) {
  // Even to mount a disk writes to it.
  if (!site_.ids.shared() && site_.space.FreeBytes() < site_.guard.levels().empty) {
    FailForNow(
        "the node's store is full, so a start could damage the sandbox's disk. Remove sandboxes, "
        "checkpoints or artifacts. `splox-node cp` and `sandbox export` still reach its files.");
  }
  try {
    co_return co_await LaunchOnce(plan());
  } catch (...) {
    if (site_.ids.shared() || CurrentFailure().find(jail::kDiskIsDamaged) == std::string::npos)
      throw;
  }
  co_await NoteErrors();
  co_return co_await LaunchOnce(plan());
}

Task<kj::Own<jail::Jail>> SandboxDisk::LaunchOnce(jail::JailRequest request) {
  bool is_repaired = false;
  auto open = [&] {
    request.disk = site_.disks.OpenExclusively(name_);
    try {
      is_repaired = site_.disks.RepairIfDamaged(name_, request.disk);
    } catch (...) {
      Fail(
          "the sandbox's disk has errors that could not be repaired. `splox-node cp` and "
          "`sandbox export` may still reach its files. " +
          CurrentFailure());
    }
  };
  co_await site_.loop.OnThread(std::move(open));
  if (is_repaired) {
    log::Warning("the disk of sandbox ", sandbox_.name(), " had errors, and has been repaired");
    sandbox_.Announce("disk_repaired");
  }
  auto launched = site_.jailer.Launch(std::move(request));
  auto jail = co_await launched;
  if (!site_.ids.shared()) Guard(*jail, jail->disk_device());
  co_return kj::mv(jail);
}

Task<void> SandboxDisk::GuardAdopted() {
  if (site_.ids.shared() || !sandbox_.has_processes()) co_return;
  auto jail = kj::addRef(sandbox_.jail());
  auto find = [&disks = site_.disks, name = name_] { return disks.DeviceOf(name); };
  const std::string device = co_await site_.loop.ComputeOnThread<std::string>(std::move(find));
  if (jail->alive()) Guard(*jail, device);
}

void SandboxDisk::Guard(jail::Jail& jail, std::string device) {
  device_ = std::move(device);
  const std::weak_ptr<Sandbox> owner = sandbox_.shared_from_this();
  const auto on_paused = [owner, &jail] {
    const auto sandbox = owner.lock();
    const bool is_in_use = sandbox && sandbox->has_processes() && !sandbox->identity().spare;
    if (is_in_use && sandbox->jail_if_any() == &jail) return sandbox->PauseForSpace();
    jail.Kill();  // It is starting or stopping, and nobody would resume it.
    jail.cgroup().Thaw();
  };
  const auto on_errors = [owner, name = name_] {
    const auto sandbox = owner.lock();
    if (!sandbox || sandbox->disk().name() != name) return;
    sandbox->site().loop.Detach(sandbox->disk().NoteErrors().Promise().attach(kj::cp(sandbox)));
  };
  site_.guard.Watch(jail, device_, site_.disks.store(), {on_paused, on_errors});
}

Task<void> SandboxDisk::AwaitUnmount() {
  auto await = [&disks = site_.disks, name = name_] { return disks.AwaitUnmount(name); };
  if (co_await site_.loop.ComputeOnThread<bool>(std::move(await))) ReportErrors();
}

bool SandboxDisk::HasErrors() const {
  if (site_.disks.damaged().Has(name_)) return true;
  if (device_.empty() || !sandbox_.has_processes()) return false;
  const jail::LoopDevice device{device_, Fd()};
  // For a file whose data could not be stored, Linux 6.1 has only a warning.
  return std::ranges::any_of(std::array{"errors_count", "warning_count"}, [&](const char* counter) {
    return TryReadFile(device.Ext4Attribute(counter)).value_or("0\n") != "0\n";
  });
}

Task<void> SandboxDisk::NoteErrors() {
  auto note = [&disks = site_.disks, name = name_] { return disks.damaged().Add(name); };
  if (co_await site_.loop.ComputeOnThread<bool>(std::move(note))) ReportErrors();
}

void SandboxDisk::ReportErrors() {
  log::Error("the disk of sandbox ", sandbox_.name(),
             " has had errors, and is checked before its next start");
  sandbox_.Announce("disk_errors");
}

Task<void> SandboxDisk::CopyTo(std::string to, bool remember) {
  if (sandbox_.has_processes() && HasErrors()) co_return co_await CopyDamaged(to);
  if (sandbox_.has_processes()) co_return co_await CopyLive(to, remember);
  auto prepare = [this] {
    const Fd unmounted = site_.disks.OpenExclusively(name_);
    Compact();
  };
  co_await site_.loop.OnThread(std::move(prepare));
  co_await CopyDisk(site_, name_, to);
}

// A file system that takes no more writes cannot be written out, and is copied as it is.
Task<void> SandboxDisk::CopyDamaged(std::string to) {
  co_await NoteErrors();
  try {
    co_return co_await CopyLive(to, false);
  } catch (...) {
    log::Info("copying the damaged disk ", name_, " as it is: ", CurrentFailure());
  }
  co_await CopyDisk(site_, name_, to);
}

Task<void> SandboxDisk::CopyLive(std::string to, bool remember) {
  auto held = sandbox_.Hold();
  auto jail = kj::addRef(sandbox_.jail());
  // The last reference unmounts the disk if the sandbox has died, so only threads let go of it.
  std::shared_ptr<images::LiveDisk> live = live_;
  KJ_DEFER(if (!sandbox_.has_processes()) Release());
  KJ_DEFER(live_ = std::move(live));
  co_await RequireRoomForCopy(site_, name_);
  const bool is_behind =
      site_.ids.shared() || jail->cgroup().UnwrittenBytes() > kMostUnwrittenInAPause;
  auto prepare = [this, &live, is_behind] {
    if (!live) live = site_.disks.OpenLive(name_);
    if (is_behind) live->WriteOut();
    Compact();
  };
  co_await site_.loop.OnThread(std::move(prepare));

  std::optional<uint64_t> mark;
  auto copy = [&] {
    const int64_t began = CoarseNow();
    live->WriteOut();
    if (remember) mark = live->Mark();
    site_.disks.Copy(name_, to);
    while (CoarseNow() == began) usleep(200);  // Or a later change might keep a file's time.
  };
  auto work = [&] { return site_.loop.OnThread(copy); };
  co_await sandbox_.WithProcessesStill(*jail, work);
  if (!mark) co_return;
  remembered_ = to;
  mark_ = *mark;
}

// On a thread. It only saves time, so it takes no room that others may need, and may fail.
void SandboxDisk::Compact() {
  const auto has_room = [this](uint64_t bytes) {
    return site_.space.RoomBytes() >= site_.guard.levels().measure + bytes;
  };
  try {
    site_.disks.Compact(name_, compaction_, has_room);
  } catch (...) {
    log::Info("cannot compact the disk ", name_, ": ", CurrentFailure());
  }
}

Task<std::string> SandboxDisk::UnchangedCopy() {
  if (remembered_.empty() || HasErrors()) co_return "";
  auto look = [live = live_, mark = mark_] { return live->Mark() != mark; };
  if (co_await site_.loop.ComputeOnThread<bool>(std::move(look))) remembered_.clear();
  co_return remembered_;
}

void SandboxDisk::Release() {
  remembered_.clear();
  if (!live_) return;
  site_.loop.Detach(site_.loop.OnThread([live = std::move(live_)]() mutable { live = nullptr; }));
}

kj::Promise<void> SandboxDisk::Remove() {
  return site_.loop.OnThread([&disks = site_.disks, id = sandbox_.id()] {
    std::vector<std::string> names = disks.List();
    std::erase_if(names, [&](const std::string& name) { return !name.starts_with(id); });
    disks.Remove(names);
  });
}

}  // namespace splox

#include "supervisor/sandboxes/disk.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/descriptors.h"
#include "base/log.h"
#include "jail/protocol/layout.h"
#include "supervisor/sandboxes/sandbox.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

// If a sandbox has more unwritten data than this, the data is written before the pause for a copy.
constexpr uint64_t kMostUnwrittenInAPause = 4 << 20;

// Reads the clock from which the kernel takes the timestamps of files.
int64_t CoarseNow() {
  timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

void SandboxDisk::Require() const {
  if (sandbox_.spec().is_bare)
    Fail("this sandbox is a step of an image's build, and ends with it.");
  if (!sandbox_.identity().ephemeral) return;
  Fail("an ephemeral sandbox has no disk. Use a named one: splox-node sandbox create NAME");
}

kj::Promise<void> SandboxDisk::Use(std::function<Task<void>()> work) {
  Require();
  return turns_.Run([this, work = std::move(work)] {
    if (sandbox_.state().removed()) sandbox_.state().RefuseAsNotRunning(sandbox_.name());
    return work();
  });
}

Task<kj::Own<jail::Jail>> SandboxDisk::LaunchOn(std::function<jail::JailRequest()> plan) {
  // Even to mount a disk writes to it.
  if (!disks_.are_plain() && disks_.space().FreeBytes() < disks_.guard().levels().empty) {
    FailForNow(
        "the node's store is full, so a start could damage the sandbox's disk. Remove sandboxes, "
        "checkpoints or artifacts. `splox-node cp` and `sandbox export` still reach its files.");
  }
  try {
    co_return co_await LaunchOnce(plan());
  } catch (...) {
    if (disks_.are_plain() || CurrentFailure().find(jail::kDiskIsDamaged) == std::string::npos)
      throw;
  }
  co_await NoteErrors();
  co_return co_await LaunchOnce(plan());
}

Task<kj::Own<jail::Jail>> SandboxDisk::LaunchOnce(jail::JailRequest request) {
  bool is_repaired = false;
  auto open = [&] {
    request.disk = disks_.files().OpenExclusively(name_);
    try {
      is_repaired = disks_.files().RepairIfDamaged(name_, request.disk);
    } catch (...) {
      Fail(
          "the sandbox's disk has errors that could not be repaired. `splox-node cp` and "
          "`sandbox export` may still reach its files. " +
          CurrentFailure());
    }
    if (disks_.files().GrowIfSmaller(name_, request.disk, request.tree.scratch_bytes()))
      request.disk = disks_.files().OpenExclusively(name_);
  };
  co_await loop_.OnThread(std::move(open));
  if (is_repaired) {
    log::Warning("the disk of sandbox ", sandbox_.name(), " had errors, and has been repaired");
    sandbox_.recorder().Announce("disk_repaired");
  }
  auto launched = LaunchWithVolumes(std::move(request));
  auto jail = co_await launched;
  if (!disks_.are_plain()) Guard(*jail, device_ = jail->disk_device());
  co_return kj::mv(jail);
}

Task<kj::Own<jail::Jail>> SandboxDisk::LaunchWithVolumes(jail::JailRequest request) {
  launched_volumes_ = sandbox_.spec().volumes;
  std::map<std::string, jail::LoopDevice> devices;  // By the name of the disk.
  for (jail::HostMount& mount : *request.tree.mutable_mounts()) {
    if (!mount.has_volume()) continue;
    const std::string disk = volumes_.Get(mount.source()).disk;
    jail::LoopDevice& device = devices[disk];
    auto share = [&] { device = disks_.files().Share(disk); };
    co_await loop_.OnThread(std::move(share));
    mount.set_source(device.path);
    mount.mutable_volume()->set_id(disk);
  }
  auto launched = jailer_.Launch(std::move(request));
  auto jail = co_await launched;
  if (disks_.are_plain()) co_return kj::mv(jail);
  for (const auto& [disk, device] : devices) Guard(*jail, device.path, disk);
  co_return kj::mv(jail);
}

bool SandboxDisk::UsesVolume(const std::string& name) const {
  const auto has = [&](auto& volumes) {
    return std::ranges::count(volumes, name, &MountSpec::source) > 0;
  };
  return has(sandbox_.spec().volumes) || (sandbox_.has_processes() && has(launched_volumes_));
}

Task<void> SandboxDisk::GuardAdopted() {
  if (disks_.are_plain() || !sandbox_.has_processes()) co_return;
  auto jail = kj::addRef(sandbox_.jail());
  auto find = [&disks = disks_.files(), name = name_] { return disks.DeviceOf(name); };
  const std::string device = co_await loop_.ComputeOnThread<std::string>(std::move(find));
  if (jail->alive()) Guard(*jail, device_ = device);
  // The jail itself says which volumes it has, since its spec may have changed since its start.
  const std::map<std::string, VolumeRecord> all = volumes_.by_name();
  const std::string places = "/proc/" + std::to_string(jail->pid()) + "/root" + jail::kVolumePlace;
  for (const auto& each : all) {
    std::string shared;
    auto look = [&] {
      if (access((places + each.second.disk).c_str(), F_OK) == 0)
        shared = disks_.files().DeviceOf(each.second.disk);
    };
    if (TenantOf(each.first) == sandbox_.tenant()) co_await loop_.OnThread(std::move(look));
    if (shared.empty() || !jail->alive()) continue;
    launched_volumes_.push_back({.source = WithoutTenant(each.first)});
    Guard(*jail, shared, each.second.disk);
  }
}

void SandboxDisk::Guard(jail::Jail& jail, const std::string& device, const std::string& volume) {
  const std::weak_ptr<Sandbox> owner = sandbox_.shared_from_this();
  const auto on_paused = [owner, &jail] {
    const auto sandbox = owner.lock();
    const bool is_in_use = sandbox && sandbox->has_processes() && !sandbox->identity().spare;
    if (is_in_use && sandbox->jail_if_any() == &jail) return sandbox->freezer().PauseForSpace();
    jail.Kill();  // The sandbox is starting or stopping, so nobody would resume it.
    jail.cgroup().Thaw();
  };
  const auto on_errors = [&loop = loop_, owner, name = name_] {
    const auto sandbox = owner.lock();
    if (!sandbox || sandbox->identity().ephemeral || sandbox->disk().name() != name) return;
    loop.Detach(sandbox->disk().NoteErrors().Promise().attach(kj::cp(sandbox)));
  };
  disks_.guard().Watch(jail, device, disks_.files().store(), {on_paused, on_errors},
                       volume.empty() ? "" : jail::kVolumePlace + volume);
}

Task<void> SandboxDisk::AwaitUnmount() {
  auto await = [&disks = disks_.files(), name = name_] { return disks.AwaitUnmount(name); };
  if (co_await loop_.ComputeOnThread<bool>(std::move(await))) ReportErrors();
}

bool SandboxDisk::HasErrors() const {
  if (disks_.files().damaged().Has(name_)) return true;
  if (device_.empty() || !sandbox_.has_processes()) return false;
  const jail::LoopDevice device{device_, Fd()};
  // For a file whose data could not be stored, Linux 6.1 has only a warning.
  return std::ranges::any_of(std::array{"errors_count", "warning_count"}, [&](const char* counter) {
    return TryReadFile(device.Ext4Attribute(counter)).value_or("0\n") != "0\n";
  });
}

Task<void> SandboxDisk::NoteErrors() {
  auto note = [&disks = disks_.files(), name = name_] { return disks.damaged().Add(name); };
  if (co_await loop_.ComputeOnThread<bool>(std::move(note))) ReportErrors();
}

void SandboxDisk::ReportErrors() {
  log::Error("the disk of sandbox ", sandbox_.name(),
             " has had errors, and is checked before its next start");
  sandbox_.recorder().Announce("disk_errors");
}

Task<void> SandboxDisk::CopyTo(std::string to, bool remember) {
  if (sandbox_.has_processes() && HasErrors()) co_return co_await CopyDamaged(to);
  if (sandbox_.has_processes()) co_return co_await CopyLive(to, remember);
  auto prepare = [this] {
    const Fd unmounted = disks_.files().OpenExclusively(name_);
    Compact();
  };
  co_await loop_.OnThread(std::move(prepare));
  co_await disks_.Copy(name_, to);
}

// A file system that takes no more writes cannot be written out, and is copied as it is.
Task<void> SandboxDisk::CopyDamaged(std::string to) {
  co_await NoteErrors();
  try {
    co_return co_await CopyLive(to, false);
  } catch (...) {
    log::Info("copying the damaged disk ", name_, " as it is: ", CurrentFailure());
  }
  co_await disks_.Copy(name_, to);
}

Task<void> SandboxDisk::CopyLive(std::string to, bool remember) {
  auto held = sandbox_.Hold();
  auto jail = kj::addRef(sandbox_.jail());
  // If the sandbox has died, dropping the last reference unmounts the disk. That blocks, so the
  // reference is dropped only on a thread.
  std::shared_ptr<images::LiveDisk> live = live_;
  KJ_DEFER(if (!sandbox_.has_processes()) Release());
  KJ_DEFER(live_ = std::move(live));
  co_await disks_.RequireRoomForCopy(name_);
  const bool is_behind =
      disks_.are_plain() || jail->cgroup().UnwrittenBytes() > kMostUnwrittenInAPause;
  auto prepare = [this, &live, is_behind] {
    if (!live) live = disks_.files().OpenLive(name_);
    if (is_behind) live->WriteOut();
    Compact();
  };
  co_await loop_.OnThread(std::move(prepare));

  std::optional<uint64_t> mark;
  auto copy = [&] {
    const int64_t began = CoarseNow();
    live->WriteOut();
    if (remember) mark = live->Mark();
    disks_.files().Copy(name_, to);
    while (CoarseNow() == began) usleep(200);  // A later write must get a later timestamp.
  };
  auto work = [&] { return loop_.OnThread(copy); };
  co_await sandbox_.freezer().WithProcessesStill(*jail, work);
  if (!mark) co_return;
  remembered_ = to;
  mark_ = *mark;
}

// Runs on a thread. Compacting only makes later copies faster, so it takes no room that others may
// need, and its failure is only logged.
void SandboxDisk::Compact() {
  const auto has_room = [this](uint64_t bytes) {
    return disks_.space().RoomBytes() >= disks_.guard().levels().measure + bytes;
  };
  try {
    disks_.files().Compact(name_, compaction_, has_room);
  } catch (...) {
    log::Info("cannot compact the disk ", name_, ": ", CurrentFailure());
  }
}

Task<std::string> SandboxDisk::UnchangedCopy() {
  if (remembered_.empty() || HasErrors()) co_return "";
  auto look = [live = live_, mark = mark_] { return live->Mark() != mark; };
  if (co_await loop_.ComputeOnThread<bool>(std::move(look))) remembered_.clear();
  co_return remembered_;
}

void SandboxDisk::Release() {
  remembered_.clear();
  if (!live_) return;
  loop_.Detach(loop_.OnThread([live = std::move(live_)]() mutable { live = nullptr; }));
}

kj::Promise<void> SandboxDisk::Remove() {
  return loop_.OnThread([&disks = disks_.files(), id = sandbox_.id()] {
    std::vector<std::string> names = disks.List();
    std::erase_if(names, [&](const std::string& name) { return !name.starts_with(id); });
    disks.Remove(names);
  });
}

}  // namespace splox

// Launches a named sandbox on its disk, watches that disk for errors, and copies it.
#pragma once

#include "jail/host/jailer.h"
#include "supervisor/images/volumes.h"
#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/sandboxes/turns.h"

namespace splox {

// The disk of a named sandbox. Call the methods that launch, copy or remove only in a turn of the
// sandbox, such as the one that Use() takes.
class SandboxDisk {
 public:
  SandboxDisk(EventLoop& loop, DiskStore& disks, Volumes& volumes, jail::Jailer& jailer,
              Turns& turns, Sandbox& sandbox, std::string name)
      : loop_(loop),
        disks_(disks),
        volumes_(volumes),
        jailer_(jailer),
        turns_(turns),
        sandbox_(sandbox),
        name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  void SwitchTo(std::string name) { name_ = std::move(name); }

  // Fails if the sandbox is ephemeral, and so has no disk, or if its disk belongs to a build.
  void Require() const;

  // Does `work` to its end in a turn, so the sandbox is not started, stopped or paused meanwhile.
  kj::Promise<void> Use(std::function<Task<void>()> work);

  // Repairs the disk if it has had errors, launches the sandbox on it, and has the guard watch it.
  Task<kj::Own<jail::Jail>> LaunchOn(std::function<jail::JailRequest()> plan);

  // Launches the sandbox with the volumes that the request names, and has the guard watch them.
  Task<kj::Own<jail::Jail>> LaunchWithVolumes(jail::JailRequest request);

  // Whether the sandbox mounts the volume now, or will at its next start.
  bool UsesVolume(const std::string& name) const;

  // Has the guard watch the disk of a sandbox that an earlier supervisor launched.
  Task<void> GuardAdopted();

  // Waits for the kernel to unmount the disk, after the sandbox's processes have ended.
  Task<void> AwaitUnmount();

  // Whether the disk's file system has had errors that no check has mended. This does not block.
  bool HasErrors() const;

  // Copies the disk as it is at one moment, for which the sandbox's processes are frozen.
  Task<void> CopyTo(std::string to, bool remember = false);

  // Returns the name of the last copy that was made with `remember`, if the disk has not changed
  // since. Otherwise the result is empty.
  Task<std::string> UnchangedCopy();

  // Lets go of the mounted file system. Call this when the sandbox's processes are ending.
  void Release();

  // Deletes the disk, and the disks of its checkpoints.
  kj::Promise<void> Remove();

  // supervisor/checkpoints/trim.cc notes here how far it is with removing old checkpoints.
  struct {
    bool is_due = false;
    bool is_running = false;
  } trimming;

 private:
  Task<kj::Own<jail::Jail>> LaunchOnce(jail::JailRequest request);
  void Guard(jail::Jail& jail, const std::string& device, const std::string& volume = "");
  Task<void> NoteErrors();
  void ReportErrors();
  Task<void> CopyLive(std::string to, bool remember);
  Task<void> CopyDamaged(std::string to);
  void Compact();

  EventLoop& loop_;
  DiskStore& disks_;
  Volumes& volumes_;
  jail::Jailer& jailer_;
  Turns& turns_;
  Sandbox& sandbox_;
  std::string name_;
  std::string device_;  // The loop device. It is valid while the sandbox has processes.
  std::shared_ptr<images::LiveDisk> live_;
  std::vector<MountSpec> launched_volumes_;
  images::Compaction compaction_;
  std::string remembered_;
  uint64_t mark_ = 0;
};

}  // namespace splox

// Launches a named sandbox on its disk, watches that disk for errors, and copies it.
#pragma once

#include "jail/host/jailer.h"
#include "supervisor/images/disk_store.h"

namespace splox {

class Sandbox;

// The disk of a named sandbox. What waits must be done in the sandbox's turn.
class SandboxDisk {
 public:
  SandboxDisk(EventLoop& loop, DiskStore& disks, jail::Jailer& jailer, Sandbox& sandbox,
              std::string name)
      : loop_(loop), disks_(disks), jailer_(jailer), sandbox_(sandbox), name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  void SwitchTo(std::string name) { name_ = std::move(name); }

  // Launches the sandbox on it, after a repair if it has had errors, and has the guard watch it.
  Task<kj::Own<jail::Jail>> LaunchOn(std::function<jail::JailRequest()> plan);

  // For a sandbox that an earlier supervisor launched.
  Task<void> GuardAdopted();

  // After the sandbox's processes have ended.
  Task<void> AwaitUnmount();

  // Whether its file system has had errors that no check has mended yet. It does not block.
  bool HasErrors() const;

  // As it is at one moment, for which the processes stand still.
  Task<void> CopyTo(std::string to, bool remember = false);

  // The last copy that was to be remembered, if the disk has not changed since. Otherwise empty.
  Task<std::string> UnchangedCopy();

  // The sandbox's processes are ending.
  void Release();

  // With its checkpoints.
  kj::Promise<void> Remove();

  // For supervisor/checkpoints/trim.cc.
  struct {
    bool is_due = false;
    bool is_running = false;
  } trimming;

 private:
  Task<kj::Own<jail::Jail>> LaunchOnce(jail::JailRequest request);
  void Guard(jail::Jail& jail, std::string device);
  Task<void> NoteErrors();
  void ReportErrors();
  Task<void> CopyLive(std::string to, bool remember);
  Task<void> CopyDamaged(std::string to);
  void Compact();

  EventLoop& loop_;
  DiskStore& disks_;
  jail::Jailer& jailer_;
  Sandbox& sandbox_;
  std::string name_;
  std::string device_;  // While the sandbox has processes.
  std::shared_ptr<images::LiveDisk> live_;
  images::Compaction compaction_;
  std::string remembered_;
  uint64_t mark_ = 0;
};

}  // namespace splox

// A jail is a running sandbox as the host sees it: its pid 1, its cgroup and its workers.
#pragma once

#include <kj/refcount.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "base/host_process.h"
#include "jail/host/cgroups.h"
#include "jail/host/frame_stream.h"
#include "jail/host/id_ranges.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/login.h"

namespace splox::jail {

inline constexpr char kNoNetwork[] =
    "the sandbox has no network. An operator can open one with `--allow HOST`.";

// Dropping the last reference does not end the sandbox; only Stop and Kill do. That lets the next
// supervisor adopt it.
class Jail : public kj::Refcounted {
 public:
  Jail(EventLoop& loop, Fd control, Cgroup cgroup, IdRanges::Claim ids, Limits limits);

  // Follows a launcher's reports. `first_worker` is the socket that the launcher was given.
  kj::Promise<void> AwaitLaunch(pid_t launcher, Fd first_worker);

  // Waits for the first report of a pid 1 that was already running.
  kj::Promise<void> AwaitGreeting(pid_t init);

  // An idle worker, or a new one. Give it back after a reply that leaves it idle.
  std::unique_ptr<FrameStream> TakeWorker();
  void ReturnWorker(std::unique_ptr<FrameStream> worker);

  // If the sandbox is at its process limit, raises the limit for a few seconds, so that a call can
  // start and end some processes. RLIMIT_NPROC keeps the existing processes from taking the extra
  // room. Returns whether the sandbox was at its limit.
  bool MakeRoomIfFull();
  bool has_spare_room() const { return has_spare_room_; }

  Task<void> ChangeLimits(Limits limits);

  Usage ReadUsage() const;

  // Sends a request for descriptors to pid 1. Returns the socket on which they have arrived, or
  // will arrive once the sandbox is resumed. The supervisor passes that socket on unread. Null if
  // pid 1 could not send them.
  Task<Fd> AskToHandOver(InitRequest request);

  // Records a message about something that happened to the sandbox from outside. The message is
  // added to the result of a command that fails meanwhile.
  void Notify(std::string message);
  std::vector<std::string> NoticesSince(int64_t time) const;
  static int64_t Now();

  // The owner of the jail sets it.
  Login login;

  // The hint for a command whose error output mentions a network failure.
  const char* network_hint = kNoNetwork;

  // Whether a connection that the node has accepted on a unix socket came from this sandbox.
  bool Made(int connection, uid_t peer) const;

  // Returns once every process is frozen, or stopped by a signal if there is no freezer. Requests
  // can still be sent, and wait until the sandbox is resumed.
  Task<void> Pause();
  void Resume();
  bool paused() const { return paused_at_.has_value(); }

  // Waits until the sandbox has run for `seconds`. Time spent paused does not count.
  Task<void> AfterRunning(double seconds);

  // Sets whether pid 1 exits when the supervisor leaves, even if it listens for later supervisors.
  void EndWithSupervisor(bool ends);

  // Sends SIGTERM to every process, and kills what is left after a grace period.
  Task<void> Stop();
  void Kill();

  // Resolves once every process has exited and the cgroup is removed.
  kj::Promise<void> WhenEnded() { return ended_.addBranch(); }
  bool alive() const { return alive_; }

  EventLoop& loop() { return loop_; }
  pid_t pid() const { return init_->pid(); }
  uint32_t first_host_id() const { return *ids_; }
  const IdRanges::Claim& ids() const { return ids_; }
  const Cgroup& cgroup() const { return cgroup_; }
  const Limits& limits() const { return limits_; }
  const Facts& facts() const { return facts_; }

  // The loop device of its disk image. Empty without one, and in an adopted sandbox.
  const std::string& disk_device() const { return disk_device_; }

 private:
  void Thaw();
  Task<void> KeepThawed();

  // Returns what went wrong, if anything.
  Task<std::string> AwaitReady();
  Task<void> FinishStart(kj::Promise<void> launcher_ended);
  Task<void> AwaitEnd(kj::Promise<void> launcher_ended);

  // A clock that stands still during a pause.
  double RunningSeconds() const;

  EventLoop& loop_;
  FrameStream control_;
  Cgroup cgroup_;
  IdRanges::Claim ids_;
  Limits limits_;
  Facts facts_;
  std::string disk_device_;
  std::map<std::string, int64_t> notices_;  // The latest notices, each with its time.
  bool has_spare_room_ = false;
  kj::Promise<void> room_taken_back_ = nullptr;
  std::optional<HostProcess> init_;
  std::unique_ptr<FrameStream> idle_worker_;
  bool alive_ = true;
  std::optional<double> paused_at_;  // In RunningSeconds().
  double paused_seconds_ = 0;
  kj::ForkedPromise<void> ended_ = nullptr;
};

}  // namespace splox::jail

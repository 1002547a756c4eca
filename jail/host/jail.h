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

namespace splox::jail {

inline constexpr char kNoNetwork[] =
    "the sandbox has no network. An operator can open one with `--allow HOST`.";

// A running sandbox, seen from the host. It outlives its last reference unless it is stopped or
// killed, which is how the next supervisor comes to adopt it.
class Jail : public kj::Refcounted {
 public:
  Jail(EventLoop& loop, Fd control, Cgroup cgroup, IdRanges::Claim ids, Limits limits);

  // Follows a launcher's reports. `first_worker` is the socket that the launcher was given.
  kj::Promise<void> AwaitLaunch(pid_t launcher, Fd first_worker);

  // Waits for the greeting of a pid 1 that was running already.
  kj::Promise<void> AwaitGreeting(pid_t init);

  // An idle worker, or a new one. Give it back after a reply that leaves it idle.
  std::unique_ptr<FrameStream> TakeWorker();
  void ReturnWorker(std::unique_ptr<FrameStream> worker);

  // If the sandbox is at its process limit, lets it start calls for a few seconds, so that one can
  // end the processes. RLIMIT_NPROC keeps those from taking the room. Returns whether it was.
  bool MakeRoomIfFull();
  bool has_spare_room() const { return has_spare_room_; }

  Usage ReadUsage() const;

  // For a request that hands something over. Returns the socket on which that has arrived, or will
  // once the sandbox is resumed. The supervisor passes it on unread. Null if pid 1 could not.
  Task<Fd> AskToHandOver(InitRequest request);

  // Something that the sandbox met outside, for the result of a command that fails meanwhile.
  void Notify(std::string message);
  std::vector<std::string> NoticesSince(int64_t time) const;
  static int64_t Now();

  // For a command that complains of the network.
  const char* network_hint = kNoNetwork;

  // Whether a connection that the node has accepted on a unix socket came from this sandbox.
  bool Made(int connection, uid_t peer) const;

  // Returns once every process is frozen, or without a freezer stopped. Requests can still be sent,
  // and wait.
  Task<void> Pause();
  void Resume();
  bool paused() const { return paused_at_.has_value(); }

  // For time limits: the time spent paused does not count.
  Task<void> AfterRunning(double seconds);

  // Even if it listens for later ones.
  void EndWithSupervisor(bool ends);

  // Sends SIGTERM to every process, and kills what is left after a grace period.
  Task<void> Stop();
  void Kill();

  // Every process has exited, and the cgroup is removed.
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
  std::map<std::string, int64_t> notices_;  // The latest, each with its time.
  bool has_spare_room_ = false;
  kj::Promise<void> room_taken_back_ = nullptr;
  std::optional<HostProcess> init_;
  std::unique_ptr<FrameStream> idle_worker_;
  bool alive_ = true;
  std::optional<double> paused_at_;  // On that clock.
  double paused_seconds_ = 0;
  kj::ForkedPromise<void> ended_ = nullptr;
};

}  // namespace splox::jail

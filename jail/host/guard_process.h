#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "jail/guard/levels.h"
#include "jail/host/jailer.h"

namespace splox::jail {

// The supervisor's handle on the disk guard (jail/guard/guard.h). The guard starts with the first
// disk, and again after it dies.
class GuardProcess {
 public:
  // What the guard has done to one sandbox, or found. A sandbox without the first is never paused.
  struct Listener {
    std::function<void()> on_paused;
    std::function<void()> on_errors = [] {};
  };

  // `directory` is the node's disks/.
  GuardProcess(EventLoop& loop, const Jailer& jailer, std::filesystem::path directory,
               uint64_t reserve)
      : loop_(loop), jailer_(jailer), directory_(std::move(directory)), levels_(reserve) {}

  // Until the sandbox ends. `device` holds its disk, whose image is in the directory `store`.
  void Watch(Jail& jail, const std::string& device, int store, Listener listener);

  // Ends the guards of earlier supervisors. Call it once their sandboxes are watched.
  Task<void> EndEarlierGuards();

  // At exit. While any sandbox is watched, the guard stays.
  Task<void> EndIfIdle();

  const RoomLevels& levels() const { return levels_; }

  // Is told what sandboxes have written that has yet to reach the store, when that has changed much
  // or the store has become low. The figure is zero while the store has much room.
  std::function<void(uint64_t unwritten_bytes)> on_report = [](uint64_t) {};

  // Is called with a sentence for the log.
  std::function<void(const std::string&)> on_warning = [](const std::string&) {};

 private:
  struct Watched {
    Jail* jail;
    GuardRequest request;
    Listener listener;
  };

  void Start();
  Task<void> Attend();
  void Hear(const GuardReport& report);
  void FindUntoldPauses();

  EventLoop& loop_;
  const Jailer& jailer_;
  const std::filesystem::path directory_;
  const RoomLevels levels_;
  int store_ = -1;
  std::map<pid_t, Watched> watched_;
  std::optional<HostProcess> process_;
  std::optional<FrameStream> stream_;
  kj::ForkedPromise<void> attending_ = nullptr;
  bool is_ending_ = false;
};

}  // namespace splox::jail

// The supervisor's handle on the disk guard (jail/guard/guard.h).
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "jail/guard/levels.h"
#include "jail/host/jailer.h"

namespace splox::jail {

// Starts the guard with the first disk, and again whenever the guard dies.
class GuardProcess {
 public:
  // Callbacks for when the guard has paused a sandbox, or has found errors on its disk. A sandbox
  // without `on_paused` is never paused.
  struct Listener {
    std::function<void()> on_paused;
    std::function<void()> on_errors = [] {};
  };

  // `directory` is the node's disks/.
  GuardProcess(EventLoop& loop, const Jailer& jailer, std::filesystem::path directory,
               uint64_t reserve)
      : loop_(loop), jailer_(jailer), directory_(std::move(directory)), levels_(reserve) {}

  // Has the guard watch the sandbox until it ends. `device` holds its disk, whose image is in the
  // directory `store`. Call it again for each of the sandbox's volumes, with the volume's `place`.
  // The listener of the first call holds for all.
  void Watch(Jail& jail, const std::string& device, int store, Listener listener,
             const std::string& place = "");

  // Ends the guards of earlier supervisors. Call it once their sandboxes are watched.
  Task<void> EndEarlierGuards();

  // Call it at exit. It ends the guard, unless a sandbox is still being watched.
  Task<void> EndIfIdle();

  const RoomLevels& levels() const { return levels_; }

  // Is called with the bytes that sandboxes have written and that have not reached the store, when
  // that figure has changed much or the store has become low. The figure is zero while the store
  // has plenty of room.
  std::function<void(uint64_t unwritten_bytes)> on_report = [](uint64_t) {};

  // Is called with a sentence for the log.
  std::function<void(const std::string&)> on_warning = [](const std::string&) {};

 private:
  struct Watched {
    Jail* jail;
    std::vector<GuardRequest> requests;
    Listener listener;
  };

  void Start();
  Task<void> ReadReports();
  void HandleReport(const GuardReport& report);
  void FindUnreportedPauses();

  EventLoop& loop_;
  const Jailer& jailer_;
  const std::filesystem::path directory_;
  const RoomLevels levels_;
  int store_ = -1;
  std::map<pid_t, Watched> watched_;
  std::optional<HostProcess> process_;
  std::optional<FrameStream> stream_;
  kj::ForkedPromise<void> reading_reports_ = nullptr;
  bool is_ending_ = false;
};

}  // namespace splox::jail

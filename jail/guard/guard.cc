#include "jail/guard/guard.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <list>
#include <thread>

#include "base/descriptors.h"
#include "jail/guard/ballast.h"
#include "jail/guard/guarded_disk.h"
#include "jail/guard/levels.h"
#include "jail/pool_trim.h"
#include "jail/protocol/framing.h"

namespace splox::jail {
namespace {

using namespace std::chrono_literals;
using GuardClock = std::chrono::steady_clock;

// About the most that one processor writes to the page cache.
constexpr uint64_t kBytesOfACpuMillisecond = 2 << 20;
constexpr uint64_t kShortestGapMs = 2, kLongestGapMs = 100;

// What a sandbox may write on a low store before it is paused: enough to start and to delete files.
constexpr uint64_t kLeastAllowance = 512 << 10, kMostAllowance = 4 << 20;

uint64_t Minus(uint64_t bytes, uint64_t less) { return bytes - std::min(bytes, less); }
uint64_t Distance(uint64_t one, uint64_t other) { return Minus(one, other) + Minus(other, one); }

// What is cheap to read, whatever the number of disks.
struct Glance {
  uint64_t free = UINT64_MAX;
  uint64_t unwritten = 0;  // Of all files on the machine.
  uint64_t dirtied = 0;    // Likewise, since it was booted.
};

Glance TakeGlance() {
  Glance glance;
  for (const int place : {kGuardDirectory, kGuardStore}) {
    struct statvfs space;
    Check(fstatvfs(place, &space), "measure the store");
    glance.free = std::min<uint64_t>(glance.free, space.f_bavail * space.f_frsize);
  }
  const std::string counters = ReadFile("/proc/vmstat");
  const auto bytes = [&](std::string_view key) {
    return strtoull(counters.c_str() + counters.find(key) + key.size(), nullptr, 10) *
           getpagesize();
  };
  glance.unwritten = bytes("\nnr_dirty ") + bytes("\nnr_writeback ");
  glance.dirtied = bytes("\nnr_dirtied ");
  return glance;
}

class Guard {
 public:
  explicit Guard(uint64_t reserve) : levels_(reserve), ballast_(kGuardDirectory, levels_.ballast) {}

  void Run() {
    while (has_supervisor_ || !disks_.empty()) {
      Listen();
      now_ = GuardClock::now();
      try {
        Look();
      } catch (...) {  // A sandbox has ended in the middle of it.
        checked_at_ = {};
      }
      last_look_ = GuardClock::now() - now_;
      // Without a supervisor, the guard should end soon after its last disk.
      if (now_ - checked_at_ > (has_supervisor_ ? 2s : 200ms)) CheckDisks();
      has_supervisor_ ? Report() : ResumeIfThereIsRoom();
    }
  }

 private:
  // Waits no longer than the sandboxes would need to use up the room, and yet leaves them at least
  // half of this processor.
  void Listen() {
    const uint64_t gap = Minus(room_, levels_.pause) / kBytesOfACpuMillisecond / processors_;
    const int wait = std::max(static_cast<int>(std::clamp(gap, kShortestGapMs, kLongestGapMs)),
                              static_cast<int>(std::min(last_look_ / 1ms, 1s / 1ms)));
    pollfd socket{.fd = has_supervisor_ ? kGuardSocket : -1, .events = POLLIN};
    if (poll(&socket, 1, disks_.empty() ? -1 : wait) <= 0) return;
    GuardRequest request;
    std::vector<Fd> none;
    has_supervisor_ = ReceiveFrame(kGuardSocket, request, none);
    if (!has_supervisor_) return;
    // This fails only if the sandbox has ended meanwhile.
    if (kj::runCatchingExceptions([&] { disks_.emplace_back(request); }) != nullptr) return;
    disks_.back().LimitNewBlocks(Window());
    if (!disks_.back().can_be_limited()) {
      warning_ = "/sys/fs/ext4 is read-only, so one very large write can overfill the store";
    }
  }

  void Look() {
    const Glance glance = TakeGlance();
    if (Minus(glance.free, glance.unwritten) >= levels_.measure) {
      room_ = glance.free - glance.unwritten;
      unwritten_ = 0;
      measured_at_ = {};
      if (std::exchange(is_low_, false)) ForgetLowStore();
    } else if (MayHaveChanged(glance)) {
      Measure(glance);
    }
    if (room_ < levels_.use_ballast) UseBallast(glance);
    if (room_ >= levels_.use_ballast) had_room_at_ = now_;
    if (ballast_.missing_bytes() > 0 && room_ >= levels_.reserve + ballast_.missing_bytes()) {
      ballast_.Fill();
    }
    // A disk uses up its window even if other space is freed as fast.
    const uint64_t drift = Distance(Window(), window_) + glance.dirtied - dirtied_at_limit_;
    if (drift <= Window() / 16 && now_ - limited_at_ < 1s) return;
    dirtied_at_limit_ = glance.dirtied;
    LimitNewBlocks();
  }

  // Looking at thousands of disks takes time, so it waits until enough may have been written.
  bool MayHaveChanged(const Glance& glance) const {
    const uint64_t at_most =
        glance.dirtied - measured_.dirtied + Distance(glance.free, measured_.free);
    return at_most > Minus(room_, levels_.pause) / 16 || now_ - measured_at_ > 1s;
  }

  void Measure(const Glance& glance) {
    measured_ = glance;
    measured_at_ = now_;
    unwritten_ = 0;
    CheckDisks();  // A sandbox that has started again has the cgroup of its last start.
    std::vector<GuardedDisk*> growing;
    for (GuardedDisk& disk : disks_) {
      const bool has_grown = disk.Measure();
      if (has_grown) growing.push_back(&disk);
      unwritten_ += disk.unwritten_bytes();
    }
    // Read last, so that what was stored meanwhile is missing from neither figure.
    const uint64_t free = TakeGlance().free;
    room_ = Minus(free, unwritten_);
    const bool was_low = std::exchange(is_low_, room_ < levels_.pause);
    if (!is_low_) return ForgetLowStore();
    for (GuardedDisk* disk : growing) Restrain(*disk);
    // Flushed, the writes are safe from other programs. But those that do not fit are safer where
    // they are.
    if ((!was_low || (room_ < levels_.flush && unwritten_ > 0)) && room_ > 0) Flush();
  }

  void ForgetLowStore() {
    for (GuardedDisk& disk : disks_) disk.accepted_when_low.reset();
  }

  void Restrain(GuardedDisk& disk) {
    disk.accepted_when_low =
        std::min(disk.accepted_when_low.value_or(UINT64_MAX), disk.accepted_bytes());
    if (!HasUsedItsAllowance(disk)) return;
    disk.LimitNewBlocks(WindowOf(disk));
    if (disk.Pause()) {
      disk.pause_is_untold = true;
    } else if (room_ < levels_.kill && disk.KillWriters() > 0) {
      warning_ = "a process was killed, since its one write would have overfilled the store";
    }
  }

  // Another program that is filling the store stops at its first failure, unless it is fed. So the
  // ballast waits for a moment, if no write of a sandbox needs it.
  void UseBallast(const Glance& glance) {
    if (unwritten_ == 0 && flushes_ == 0 && now_ - had_room_at_ < 250ms) return;
    if (ballast_.bytes() > 0) {
      return ballast_.GiveUp(Minus(unwritten_ + 2 * levels_.use_ballast, glance.free));
    }
    if (room_ >= levels_.empty || measured_at_ != now_) return;
    for (GuardedDisk& disk : disks_) disk.pause_is_untold |= disk.Pause();
  }

  void Flush() {
    if (flushes_ > 0) return;
    std::vector<Fd> roots;
    for (const GuardedDisk& disk : disks_) {
      if (disk.unwritten_bytes() > 0) roots.push_back(disk.OpenRoot());
    }
    if (roots.empty()) return;
    std::thread flushing([this, roots = std::move(roots)]() mutable {
      for (const Fd& root : roots) syncfs(root);
      roots.clear();
      --flushes_;
    });
    ++flushes_;
    flushing.detach();
  }

  uint64_t Allowance() const { return std::clamp(room_ / 16, kLeastAllowance, kMostAllowance); }

  bool HasUsedItsAllowance(const GuardedDisk& disk) const {
    return disk.accepted_when_low && disk.accepted_bytes() > *disk.accepted_when_low + Allowance();
  }

  // How much of new blocks any one disk may take. A small writer is paused before it meets that.
  uint64_t Window() const {
    return std::max(Minus(room_, levels_.no_space), std::min(room_ / 2, 4 * Allowance()));
  }

  // One large write goes on although its sandbox is paused, and would use every window anew.
  uint64_t WindowOf(const GuardedDisk& disk) const {
    return HasUsedItsAllowance(disk) ? Minus(room_, levels_.no_space) : Window();
  }

  void LimitNewBlocks() {
    window_ = Window();
    limited_at_ = now_;
    for (GuardedDisk& disk : disks_) disk.LimitNewBlocks(WindowOf(disk));
  }

  void CheckDisks() {
    checked_at_ = now_;
    std::erase_if(disks_, [this](GuardedDisk& disk) {
      const std::optional<uint64_t> errors = disk.Errors();
      if (errors.value_or(0) > 0 && !disk.errors_are_told) {
        GuardReport report = Figures();
        report.set_has_errors(disk.pid());
        disk.errors_are_told = Send(report);
      }
      return !errors;
    });
  }

  // A sandbox of whose pause a supervisor has heard is that one's to resume: its user may have
  // paused it as well.
  void ResumeIfThereIsRoom() {
    if (room_ < levels_.reserve) return;
    for (GuardedDisk& disk : disks_) {
      if (std::exchange(disk.pause_is_untold, false) && disk.Errors()) disk.Resume();
    }
  }

  void Report() {
    for (GuardedDisk& disk : disks_) {
      if (!disk.pause_is_untold) continue;
      GuardReport report = Figures();
      report.set_paused(disk.pid());
      disk.pause_is_untold = !Send(report);
    }
    const bool is_news = !warning_.empty() ||
                         Distance(unwritten_, told_unwritten_) > levels_.empty ||
                         (room_ < levels_.give_way) != told_low_;
    if (is_news) Send(Figures());
  }

  GuardReport Figures() const {
    GuardReport report;
    report.set_unwritten_bytes(unwritten_);
    report.set_warning(warning_);
    return report;
  }

  // Never waits for the supervisor. A frame this small is sent whole or not at all.
  bool Send(const GuardReport& report) {
    if (SendWithDescriptors(kGuardSocket, EncodeFrame(report), {}, MSG_DONTWAIT) < 0) return false;
    told_unwritten_ = unwritten_;
    told_low_ = room_ < levels_.give_way;
    warning_.clear();
    return true;
  }

  const RoomLevels levels_;
  const uint64_t processors_ = std::thread::hardware_concurrency();
  Ballast ballast_;
  std::list<GuardedDisk> disks_;
  bool has_supervisor_ = true;

  uint64_t room_ = TakeGlance().free;
  uint64_t unwritten_ = 0;  // Of the disks. Not measured while there is plenty of room.
  bool is_low_ = false;
  Glance measured_;
  uint64_t window_ = 0, dirtied_at_limit_ = 0;
  std::atomic<int> flushes_ = 0;
  GuardClock::time_point now_, measured_at_, limited_at_, checked_at_, had_room_at_;
  GuardClock::duration last_look_{};

  uint64_t told_unwritten_ = 0;
  bool told_low_ = false;
  std::string warning_;
};

// Busy sandboxes must not keep it from a processor, nor a lack of memory end it. A container may
// refuse any of these, and the limit on new blocks holds all the same.
void StayResponsive() {
  const sched_param lowest_real_time{.sched_priority = 1};
  setpriority(PRIO_PROCESS, 0, PRIO_MIN);
  sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest_real_time);
  mlockall(MCL_CURRENT | MCL_ONFAULT);
  TryWriteControl("/proc/self/oom_score_adj", "-1000");
}

}  // namespace

void RunGuard(uint64_t reserve) {
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) signal(number, SIG_IGN);
  const struct flock own_byte { .l_type = F_RDLCK, .l_start = getpid(), .l_len = 1 };
  Check(fcntl(kGuardDirectory, F_SETLK, &own_byte), "lock the directory of the disks");
  Check(chdir("/"), "leave the supervisor's directory");
  if (const int pool = openat(kGuardDirectory, kPoolFile, O_RDONLY | O_CLOEXEC); pool >= 0) {
    std::thread(KeepPoolTrimmed, kGuardStore, pool).detach();
  }
  StayResponsive();
  Guard(reserve).Run();
  _exit(0);  // Without waiting for the other threads.
}

}  // namespace splox::jail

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

// More than one processor can write to the page cache. With large folios, one large write reaches
// 13 MiB a millisecond.
constexpr uint64_t kBytesOfACpuMillisecond = 32 << 20;
constexpr uint64_t kShortestGapMs = 1, kLongestGapMs = 100;

// What a sandbox may write on a low store before it is paused: enough to start and to delete files.
constexpr uint64_t kLeastAllowance = 512 << 10, kMostAllowance = 4 << 20;

uint64_t Minus(uint64_t bytes, uint64_t less) { return bytes - std::min(bytes, less); }
uint64_t Distance(uint64_t one, uint64_t other) { return Minus(one, other) + Minus(other, one); }

// The figures that are cheap to read, however many disks there are.
struct Sample {
  uint64_t free = UINT64_MAX;
  uint64_t unwritten = 0;  // Dirty and writeback bytes of all files on the machine.
  uint64_t dirtied = 0;    // All bytes that were dirtied since the machine booted.
  uint64_t slab = 0;       // The kernel's caches, which hold the inodes.
  uint64_t slab_scans = 0;
};

Sample TakeSample() {
  Sample sample;
  for (const int place : {kGuardDirectory, kGuardStore}) {
    struct statvfs space;
    Check(fstatvfs(place, &space), "measure the store");
    sample.free = std::min<uint64_t>(sample.free, space.f_bavail * space.f_frsize);
  }
  const std::string counters = ReadFile("/proc/vmstat");
  const auto bytes = [&](std::string_view key) {
    return strtoull(counters.c_str() + counters.find(key) + key.size(), nullptr, 10) *
           getpagesize();
  };
  sample.unwritten = bytes("\nnr_dirty ") + bytes("\nnr_writeback ");
  sample.dirtied = bytes("\nnr_dirtied ");
  sample.slab = bytes("\nnr_slab_reclaimable ");
  sample.slab_scans = bytes("\nslabs_scanned ");
  return sample;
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
      } catch (...) {  // A sandbox ended while it was being measured.
        checked_at_ = {};
      }
      last_look_ = GuardClock::now() - now_;
      // Without a supervisor, the guard should end soon after its last disk.
      if (now_ - checked_at_ > (has_supervisor_ ? 2s : 200ms)) CheckDisks();
      has_supervisor_ ? Report() : ResumeIfThereIsRoom();
    }
  }

 private:
  // Waits for a request, but no longer than the sandboxes would need to use up the room. It waits
  // at least as long as the last check took, which leaves them half of this processor.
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
    const Sample sample = TakeSample();
    FlushNewFiles(sample);
    if (Minus(sample.free, sample.unwritten) >= levels_.measure) {
      room_ = sample.free - sample.unwritten;
      unwritten_ = 0;
      measured_at_ = {};
      if (std::exchange(is_low_, false)) ForgetLowStore();
    } else if (MayHaveChanged(sample)) {
      Measure(sample);
    }
    if (room_ < levels_.use_ballast) UseBallast(sample);
    if (room_ >= levels_.use_ballast) had_room_at_ = now_;
    if (ballast_.missing_bytes() > 0 && room_ >= levels_.reserve + ballast_.missing_bytes()) {
      ballast_.Fill();
    }
    // Renews the limits after enough writes, because a disk uses up its window of new blocks even
    // if other space is freed just as fast.
    const uint64_t drift = Distance(Window(), window_) + sample.dirtied - dirtied_at_limit_;
    if (drift <= Window() / 16 && now_ - limited_at_ < 1s) return;
    dirtied_at_limit_ = sample.dirtied;
    LimitNewBlocks();
  }

  // Measuring thousands of disks takes time, so the guard waits until enough may have been written.
  bool MayHaveChanged(const Sample& sample) const {
    const uint64_t at_most =
        sample.dirtied - measured_.dirtied + Distance(sample.free, measured_.free);
    return at_most > Minus(room_, levels_.pause) / 16 || now_ - measured_at_ > 1s;
  }

  void Measure(const Sample& sample) {
    measured_ = sample;
    measured_at_ = now_;
    unwritten_ = 0;
    // First drops ended disks, because a restarted sandbox reuses the cgroup of its last start.
    CheckDisks();
    std::vector<GuardedDisk*> growing;
    for (GuardedDisk& disk : disks_) {
      const bool has_grown = disk.Measure();
      if (has_grown) growing.push_back(&disk);
      unwritten_ += disk.unwritten_bytes();
    }
    // Free space is read last, so that bytes which were stored meanwhile cannot be missing from
    // both figures.
    const uint64_t free = TakeSample().free;
    room_ = Minus(free, unwritten_);
    const bool was_low = std::exchange(is_low_, room_ < levels_.pause);
    if (!is_low_) return ForgetLowStore();
    for (GuardedDisk* disk : growing) Throttle(*disk);
    // Once writes are flushed, other programs cannot take their space. But writes that do not fit
    // are safer in memory.
    if ((!was_low || (room_ < levels_.flush && unwritten_ > 0)) && room_ > 0) Flush();
  }

  void ForgetLowStore() {
    for (GuardedDisk& disk : disks_) disk.accepted_when_low.reset();
  }

  void Throttle(GuardedDisk& disk) {
    disk.accepted_when_low =
        std::min(disk.accepted_when_low.value_or(UINT64_MAX), disk.accepted_bytes());
    if (!HasUsedItsAllowance(disk)) return;
    disk.LimitNewBlocks(WindowOf(disk));
    if (disk.Pause()) {
      disk.pause_is_unreported = true;
    } else if (room_ < levels_.kill && disk.KillWriters() > 0) {
      warning_ = "a process was killed, since its one write would have overfilled the store";
    }
  }

  // Another program that is filling the store stops at its first failure, unless it gets more
  // space. So the ballast is kept for a moment, if no sandbox's write needs it.
  void UseBallast(const Sample& sample) {
    if (unwritten_ == 0 && flushes_ == 0 && now_ - had_room_at_ < 250ms) return;
    if (ballast_.bytes() > 0) {
      return ballast_.GiveUp(Minus(unwritten_ + 2 * levels_.use_ballast, sample.free));
    }
    if (room_ >= levels_.empty || measured_at_ != now_) return;
    for (GuardedDisk& disk : disks_) disk.pause_is_unreported |= disk.Pause();
  }

  void Flush() {
    if (flushes_ > 0) return;
    std::vector<Fd> roots;
    for (const GuardedDisk& disk : disks_) {
      if (disk.unwritten_bytes() > 0) roots.push_back(disk.OpenRoot());
    }
    FlushOnThread(std::move(roots));
  }

  // The disks are looked at only while the kernel makes or drops many objects.
  void FlushNewFiles(const Sample& sample) {
    constexpr uint64_t kMuchSlab = 2 << 20;
    slab_seen_.slab = std::min(slab_seen_.slab, sample.slab);
    if (sample.slab - slab_seen_.slab + sample.slab_scans - slab_seen_.slab_scans < kMuchSlab)
      return;
    slab_seen_ = sample;
    std::vector<Fd> roots;
    std::vector<Cgroup> crowded;
    for (GuardedDisk& disk : disks_) {
      if (!disk.HasTooManyNewFiles()) continue;
      roots.push_back(disk.OpenRoot());
      crowded.push_back(disk.cgroup());
    }
    FlushOnThread(std::move(roots));
    if (crowded.empty()) return;
    // The kernel frees a dropped inode only after a delay. If it began at the limit, a busy machine
    // could run out of patience first, and kill the writer.
    std::thread([crowded = std::move(crowded)] {
      for (const Cgroup& cgroup : crowded) cgroup.DropCachesIfKernelTakesMost();
    }).detach();
  }

  void FlushOnThread(std::vector<Fd> roots) {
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

  // The window: how many bytes of new blocks any one disk may take. A sandbox that makes small
  // writes is paused before it reaches that limit.
  uint64_t Window() const {
    return std::max(Minus(room_, levels_.no_space), std::min(room_ / 2, 4 * Allowance()));
  }

  // A disk that has used its allowance gets no minimum window. One large write continues although
  // its sandbox is paused, and would use up each new window.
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
      if (errors.value_or(0) > 0 && !disk.errors_are_reported) {
        GuardReport report = Figures();
        report.set_has_errors(disk.pid());
        disk.errors_are_reported = Send(report);
      }
      return !errors;
    });
  }

  // Resumes only the sandboxes whose pause no supervisor has heard of. The others are left to the
  // supervisor, since their users may have paused them too.
  void ResumeIfThereIsRoom() {
    if (room_ < levels_.reserve) return;
    for (GuardedDisk& disk : disks_) {
      if (std::exchange(disk.pause_is_unreported, false) && disk.Errors()) disk.Resume();
    }
  }

  void Report() {
    for (GuardedDisk& disk : disks_) {
      if (!disk.pause_is_unreported) continue;
      GuardReport report = Figures();
      report.set_paused(disk.pid());
      disk.pause_is_unreported = !Send(report);
    }
    const bool should_report = !warning_.empty() ||
                               Distance(unwritten_, reported_unwritten_) > levels_.empty ||
                               (room_ < levels_.reclaim) != reported_low_;
    if (should_report) Send(Figures());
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
    reported_unwritten_ = unwritten_;
    reported_low_ = room_ < levels_.reclaim;
    warning_.clear();
    return true;
  }

  const RoomLevels levels_;
  const uint64_t processors_ = std::thread::hardware_concurrency();
  Ballast ballast_;
  std::list<GuardedDisk> disks_;
  bool has_supervisor_ = true;

  uint64_t room_ = TakeSample().free;
  // The sum over all disks. It is not measured while there is plenty of room.
  uint64_t unwritten_ = 0;
  bool is_low_ = false;
  Sample measured_, slab_seen_;
  uint64_t window_ = 0, dirtied_at_limit_ = 0;
  std::atomic<int> flushes_ = 0;
  GuardClock::time_point now_, measured_at_, limited_at_, checked_at_, had_room_at_;
  GuardClock::duration last_look_{};

  uint64_t reported_unwritten_ = 0;
  bool reported_low_ = false;
  std::string warning_;
};

// Keeps busy sandboxes from starving the guard of CPU, and the OOM killer from ending it. A
// container may refuse any of these calls; the limit on new blocks still holds then.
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
  _exit(0);  // Does not wait for the other threads.
}

}  // namespace splox::jail

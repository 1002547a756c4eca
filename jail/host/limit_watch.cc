#include "jail/host/limit_watch.h"

#include <sys/statvfs.h>

#include <cctype>

#include "base/host_root.h"
#include "jail/protocol/refusals.h"

namespace splox::jail {
namespace {

std::string InWholeUnits(uint64_t bytes) {
  const uint64_t mib = bytes >> 20;
  return mib % 1024 == 0 ? std::to_string(mib / 1024) + " GiB" : std::to_string(mib) + " MiB";
}

// How many inodes the sandbox's disk has, if all are in use. Otherwise zero.
uint64_t ExhaustedInodes(pid_t init) {
  struct statvfs disk;
  if (statvfs(("/proc/" + std::to_string(init) + "/root").c_str(), &disk) < 0) return 0;
  return disk.f_favail == 0 ? disk.f_files : 0;
}

// Whether the disk guard withholds free blocks, beyond the 16 MiB that ext4 keeps for itself.
bool IsHeldBackByStore(pid_t init) {
  struct statvfs disk;
  if (statvfs(("/proc/" + std::to_string(init) + "/root").c_str(), &disk) < 0) return false;
  return (disk.f_bfree - disk.f_bavail) * disk.f_frsize > 16 << 20;
}

}  // namespace

LimitWatch::LimitWatch(Jail& jail)
    : jail_(jail),
      oom_kills_(jail.cgroup().OomKills()),
      refused_forks_(jail.cgroup().RefusedForks()),
      throttlings_(jail.limits().cpus > 0 ? jail.cgroup().Throttlings() : 0),
      began_full_(refused_forks_ > 0 && jail.MakeRoomIfFull()) {}

void LimitWatch::Rewind(uint64_t oom_kills, const LimitEvidence& limit_evidence) {
  oom_kills_ = oom_kills;
  refused_forks_ = limit_evidence.refused_forks();
  began_at_ = limit_evidence.asked_at();
}

bool LimitWatch::SawOomKill() const { return jail_.cgroup().OomKills() > oom_kills_; }

std::string LimitWatch::OomMessage(const char* victim) const {
  return std::string(victim) + " was killed at the sandbox's memory limit of " +
         InWholeUnits(jail_.limits().memory_bytes) +
         ". Use less, or create the sandbox with more --memory.";
}

std::string LimitWatch::Explain(const Symptoms& symptoms, bool oom_is_known) const {
  if (!symptoms.failed() && !symptoms.complained()) return "";
  std::string message;
  for (const std::string& notice : jail_.NoticesSince(began_at_)) {
    message = JoinMessages(message, notice);
  }
  if (message.empty() && symptoms.of_network()) message = jail_.network_hint;
  if (!oom_is_known && SawOomKill()) message = JoinMessages(message, OomMessage("a process"));
  if (SawFullTable(symptoms)) {
    message = JoinMessages(
        message, "the sandbox reached its process limit of " + std::to_string(jail_.limits().pids) +
                     ", which counts threads. End some (a plain `kill` still runs), "
                     "or create the sandbox with more --pids.");
  }
  if (symptoms.timed_out() && jail_.cgroup().Throttlings() > throttlings_) {
    const auto slowed = kj::str("it was slowed by the sandbox's CPU limit of ", jail_.limits().cpus,
                                ". Allow more time, or create the sandbox with more --cpus.");
    message = JoinMessages(message, slowed.cStr());
  }
  const uint32_t refusals = symptoms.refusals() & ~jail_.facts().lifted_refusals();
  for (const std::string& refusal : ExplainRefusals(refusals))
    message = JoinMessages(message, refusal);
  message = JoinMessages(message, ExplainSpace(symptoms));
  return symptoms.of_open_files() ? JoinMessages(message, ExplainOpenFiles()) : message;
}

// No counter records a fork that RLIMIT_NPROC refused rather than the cgroup. Without root,
// RLIMIT_NPROC is reached first, since pid 1 and the workers have the same user as commands.
bool LimitWatch::SawFullTable(const Symptoms& symptoms) const {
  if (jail_.cgroup().RefusedForks() > refused_forks_) return true;
  const bool uncounted =
      began_full_ || jail_.has_spare_room() || !IsHostRoot() || !jail_.cgroup().Has("pids");
  return uncounted && symptoms.of_processes();
}

std::string LimitWatch::ExplainSpace(const Symptoms& symptoms) const {
  const bool disk_is_full = symptoms.disk_is_full() && (symptoms.failed() || symptoms.of_space());
  if (!disk_is_full && !symptoms.of_space()) return "";
  if (!disk_is_full && symptoms.shm_is_full()) {
    return "/dev/shm is full at " + InWholeUnits(jail_.limits().memory_bytes / 4) +
           ", a quarter of the memory limit. Delete files there, or create the sandbox with more "
           "--memory.";
  }
  if (jail_.facts().disk_bytes() == 0) {
    return disk_is_full ? "the host's disk, which holds the sandbox's files, is full." : "";
  }
  const std::string limit = "disk limit of " + InWholeUnits(jail_.facts().disk_bytes());
  const bool is_capped = jail_.facts().disk_is_memory() &&
                         jail_.facts().disk_bytes() == MostScratchBytes(jail_.limits());
  const char* setting = is_capped ? "--memory, which holds an ephemeral one's files" : "--disk";
  if (const uint64_t inodes = ExhaustedInodes(jail_.pid()); inodes > 0) {
    return "the sandbox is at its inode limit of " + std::to_string(inodes) +
           " files and directories, which follows from its " + limit +
           ". Delete files, however small, or create the sandbox with more " + setting + ".";
  }
  if (IsHeldBackByStore(jail_.pid())) {
    return "a write found no space. The node's store has less room than the sandbox's " + limit +
           " allows. Delete files, or have the operator make room.";
  }
  // The command may have deleted what it could not finish, or have written to a host mount.
  return (disk_is_full ? "the sandbox is at its " + limit
                       : "a write found no space; the sandbox has a " + limit) +
         ". Delete files, or create the sandbox with more " + setting + ".";
}

std::string LimitWatch::ExplainOpenFiles() const {
  const Facts& facts = jail_.facts();
  if (facts.open_files() == 0) return "";  // An older node started the sandbox.
  const std::string most = std::to_string(facts.most_open_files());
  return "a process reached its limit on open files, which starts at " +
         std::to_string(facts.open_files()) + ". Close some, or " +
         (facts.most_open_files() > facts.open_files()
              ? "first run `ulimit -n " + most + "`, which is the most."
              : "raise the node's own limit (LimitNOFILE) and restart the sandbox.");
}

std::string JoinMessages(std::string first, const std::string& second) {
  if (first.empty() || second.empty()) return first + second;
  first += first.ends_with('.') ? " " : ". ";
  return first + static_cast<char>(std::toupper(second[0])) + second.substr(1);
}

}  // namespace splox::jail

#include "jail/guard/guarded_disk.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "base/descriptors.h"

namespace splox::jail {
namespace {

// How much metadata may be waiting to be written, besides the blocks of files.
constexpr uint64_t kMetadataBytes = 2 << 20;

// A paused process may finish a write call of this size.
constexpr uint64_t kLargestOrdinaryWrite = 2 << 20;

// Zero if the process has ended.
uint64_t BytesWrittenBy(pid_t pid) {
  constexpr std::string_view kKey = "\nwrite_bytes:";
  const std::string text = TryReadFile("/proc/" + std::to_string(pid) + "/io").value_or("");
  const size_t at = text.find(kKey);
  return at == std::string::npos ? 0 : strtoull(text.c_str() + at + kKey.size(), nullptr, 10);
}

// Reads a number from sysfs. That fails once the disk has been unmounted.
std::optional<uint64_t> ReadAttribute(int attribute) {
  char text[32] = "";
  if (pread(attribute, text, sizeof text - 1, 0) <= 0) return std::nullopt;
  return strtoull(text, nullptr, 10);
}

}  // namespace

GuardedDisk::GuardedDisk(const GuardRequest& request)
    : pid_(request.pid()),
      may_pause_(request.may_pause()),
      process_(Open("/proc/" + std::to_string(pid_), O_PATH | O_DIRECTORY)),
      place_("root" + request.place()),
      device_{request.device(), Fd()},
      cgroup_(Cgroup::Of(pid_).Below(request.node_cgroup())),
      errors_(Open(device_.Ext4Attribute("errors_count"), O_RDONLY)),
      warnings_(Open(device_.Ext4Attribute("warning_count"), O_RDONLY)),
      reserved_blocks_(
          open(device_.Ext4Attribute("reserved_clusters").c_str(), O_RDWR | O_CLOEXEC)) {
  // While the sandbox lives its disk is mounted, so the files above are that disk's.
  if (cgroup_.Directories().empty() || OpenRoot().get() < 0) Fail("the sandbox has ended");
}

std::optional<uint64_t> GuardedDisk::Errors() const {
  const auto errors = ReadAttribute(errors_), warnings = ReadAttribute(warnings_);
  if (!errors || !warnings) return std::nullopt;
  return *errors + *warnings;
}

bool GuardedDisk::Measure() {
  // In this order, a page that is being stored may be counted twice, but is never missed.
  unwritten_bytes_ = cgroup_.UnwrittenBytes();
  // The cgroup also counts writes to host mounts, so the figure is capped at what the disk holds.
  if (struct statvfs disk; unwritten_bytes_ > kMetadataBytes && fstatvfs(OpenRoot(), &disk) == 0) {
    const uint64_t used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
    unwritten_bytes_ = std::min(unwritten_bytes_, used + kMetadataBytes);
  }
  const uint64_t accepted = unwritten_bytes_ + device_.WrittenBytes();
  return std::exchange(accepted_bytes_, accepted) < accepted;
}

void GuardedDisk::LimitNewBlocks(uint64_t bytes) {
  if (!can_be_limited()) return;
  // The kernel is asked whether a limit is in place, because the guard of the last supervisor may
  // have set one in the moment when both guards were running.
  if (bytes >= disk_bytes_ && ReadAttribute(reserved_blocks_) == usual_reserved_blocks_) return;
  struct statvfs disk;
  if (fstatvfs(OpenRoot(), &disk) < 0) return;
  disk_bytes_ = disk.f_blocks * disk.f_frsize;
  usual_reserved_blocks_ = std::min<uint64_t>(disk.f_blocks / 50, 4096);
  const uint64_t withheld = disk.f_bfree - std::min(disk.f_bfree, bytes / disk.f_frsize);
  const std::string blocks = std::to_string(std::max(usual_reserved_blocks_, withheld));
  std::ignore = pwrite(reserved_blocks_, blocks.data(), blocks.size(), 0);
}

bool GuardedDisk::Pause() {
  if (!may_pause_ || !cgroup_.Has("freezer") || cgroup_.IsFreezing()) return false;
  processes_seen_at_ = {};
  // This can fail, because the cgroup is removed before the disk is unmounted.
  return kj::runCatchingExceptions([this] { cgroup_.Freeze(); }) == nullptr;
}

void GuardedDisk::Resume() { cgroup_.Thaw(); }

int GuardedDisk::KillWriters() {
  if (!may_pause_ || !cgroup_.Has("freezer") || cgroup_.IsFrozen()) return 0;
  const auto now = std::chrono::steady_clock::now();
  if (now - std::exchange(processes_seen_at_, now) > std::chrono::seconds(1)) {
    written_by_process_.clear();
  }
  int killed = 0;
  for (const pid_t process : cgroup_.Processes()) {
    const uint64_t bytes = BytesWrittenBy(process);
    const uint64_t at_first = written_by_process_.try_emplace(process, bytes).first->second;
    if (bytes <= at_first + kLargestOrdinaryWrite || process == pid_) continue;
    killed += kill(process, SIGKILL) == 0;
  }
  return killed;
}

bool GuardedDisk::HasTooManyNewFiles() {
  constexpr uint64_t kLimitForEachNewFile = 16 << 10;  // A file takes about a tenth of that.
  const uint64_t limit = cgroup_.LimitIfKernelTakesMuch();
  struct statvfs disk;
  if (limit == 0 || fstatvfs(OpenRoot(), &disk) < 0) return false;
  const uint64_t files = disk.f_files - disk.f_ffree;
  files_at_flush_ = std::min(files_at_flush_, files);
  if (files - files_at_flush_ < limit / kLimitForEachNewFile) return false;
  files_at_flush_ = files;
  return true;
}

Fd GuardedDisk::OpenRoot() const {
  return Fd(openat(process_, place_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace splox::jail

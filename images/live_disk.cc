#include "images/live_disk.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <sstream>

#include "base/descriptors.h"
#include "base/host_process.h"
#include "jail/mount_api.h"

namespace splox::images {
namespace {

// EXT4_IOC_CHECKPOINT, which Linux 6.1 has and its headers lack.
constexpr unsigned long kEmptyJournal = _IOW('f', 43, uint32_t);

// Every change to a file goes through the journal. Emptying that writes to the device, whose
// counter then tells, and costs no I/O if nothing has changed.
class MountedImage final : public LiveDisk {
 public:
  // A second mount of a device shares the first one's file system.
  explicit MountedImage(jail::LoopDevice device)
      : device_(std::move(device)),
        root_(Open(
            PathOf(jail::NewFileSystem("ext4", {{"source", device_.path}}, jail::kNoPrivileges)),
            O_RDONLY | O_DIRECTORY)),
        is_counted_(ReadFile(device_.Attribute("queue/iostats")).starts_with('1')) {}

  // Left in the journal, transactions would be replayed by each copy that is mounted.
  void WriteOut() override {
    Check(syncfs(root_), "write out the sandbox's disk");
    EmptyJournal();
  }

  std::optional<uint64_t> Mark() override {
    if (!is_counted_) return std::nullopt;
    EmptyJournal();
    return device_.WrittenBytes();
  }

 private:
  void EmptyJournal() {
    const uint32_t flags = 0;
    Check(ioctl(root_, kEmptyJournal, &flags), "write out the journal of the sandbox's disk");
  }

  const jail::LoopDevice device_;
  const Fd root_;
  const bool is_counted_;
};

class MountedDirectory final : public LiveDisk {
 public:
  MountedDirectory(int chores, std::filesystem::path path)
      : chores_(chores), path_(std::move(path)) {}

  // A write to a mapped file gives it a new time only if the page was clean.
  void WriteOut() override { Check(syncfs(Open(path_, O_RDONLY)), "write out", path_.native()); }
  std::optional<uint64_t> Mark() override { return SurveyDirectory(chores_, path_).fingerprint; }

 private:
  const int chores_;
  const std::filesystem::path path_;
};

}  // namespace

std::shared_ptr<LiveDisk> LiveImage(jail::LoopDevice device) {
  return std::make_shared<MountedImage>(std::move(device));
}

std::shared_ptr<LiveDisk> LiveDirectory(int chores, std::filesystem::path directory) {
  return std::make_shared<MountedDirectory>(chores, std::move(directory));
}

DirectorySurvey SurveyDirectory(int chores, const std::filesystem::path& directory) {
  DirectorySurvey survey;
  std::istringstream(RunHostProgram(chores, {"splox-jail", "survey", directory})) >> survey.bytes >>
      survey.fingerprint;
  return survey;
}

}  // namespace splox::images

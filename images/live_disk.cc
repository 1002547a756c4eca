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

// Every change to a file goes through the journal. Emptying the journal writes to the device, so
// the device's write counter reveals a change. If nothing has changed, it costs no I/O.
class MountedImage final : public LiveDisk {
 public:
  // A second mount of a device shares the first one's file system.
  explicit MountedImage(jail::LoopDevice device)
      : device_(std::move(device)),
        root_(Open(
            PathOf(jail::NewFileSystem("ext4", {{"source", device_.path}}, jail::kNoPrivileges)),
            O_RDONLY | O_DIRECTORY)),
        is_counted_(ReadFile(device_.Attribute("queue/iostats")).starts_with('1')) {}

  // Empties the journal too, or each copy of the disk would replay it when mounted.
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
  MountedDirectory(int jail_program, std::filesystem::path path)
      : jail_program_(jail_program), path_(std::move(path)) {}

  // Syncs, because a write to a mapped file updates the file's times only if the page was clean.
  void WriteOut() override { Check(syncfs(Open(path_, O_RDONLY)), "write out", path_.native()); }
  std::optional<uint64_t> Mark() override {
    return SurveyDirectory(jail_program_, path_).fingerprint;
  }

 private:
  const int jail_program_;
  const std::filesystem::path path_;
};

}  // namespace

std::shared_ptr<LiveDisk> LiveImage(jail::LoopDevice device) {
  return std::make_shared<MountedImage>(std::move(device));
}

std::shared_ptr<LiveDisk> LiveDirectory(int jail_program, std::filesystem::path directory) {
  return std::make_shared<MountedDirectory>(jail_program, std::move(directory));
}

DirectorySurvey SurveyDirectory(int jail_program, const std::filesystem::path& directory) {
  DirectorySurvey survey;
  std::istringstream(RunHostProgram(jail_program, {"splox-jail", "survey", directory})) >>
      survey.bytes >> survey.fingerprint;
  return survey;
}

}  // namespace splox::images

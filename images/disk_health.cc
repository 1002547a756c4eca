#include "images/disk_health.h"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/descriptors.h"
#include "base/host_process.h"

namespace splox::images {
namespace {

// The offsets of the superblock's state and feature fields in an image, and the bits that matter.
constexpr off_t kStateAt = 1024 + 0x3a, kFeaturesAt = 1024 + 0x60;
constexpr uint16_t kStateHasErrors = 2, kFeatureNeedsRecovery = 4;

uint16_t ReadSuperblock(int image, off_t at) {
  uint16_t bits = 0;
  posix_fadvise(image, 0, 0, POSIX_FADV_RANDOM);
  Check(pread(image, &bits, sizeof bits, at), "read the sandbox's disk");
  // A cached page would slow down the loop device's direct writes.
  posix_fadvise(image, 0, 0, POSIX_FADV_DONTNEED);
  return le16toh(bits);
}

}  // namespace

bool RecordsErrors(int image) { return (ReadSuperblock(image, kStateAt) & kStateHasErrors) != 0; }

bool HasJournalInUse(int image) {
  return (ReadSuperblock(image, kFeaturesAt) & kFeatureNeedsRecovery) != 0;
}

void Repair(int image) {
  const auto check = [image] {
    RunSystemProgram({"e2fsck", "-f", "-y", "/proc/self/fd/3"}, "e2fsprogs", {image});
  };
  // e2fsck exits with an error whenever it has changed something, so a second run tells whether the
  // disk is sound.
  if (kj::runCatchingExceptions(check) != nullptr) check();
  posix_fadvise(image, 0, 0, POSIX_FADV_DONTNEED);
}

DamagedDisks::DamagedDisks(std::filesystem::path directory) : directory_(std::move(directory)) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(directory_, absent)) {
    ids_.insert(entry.path().filename());
  }
}

bool DamagedDisks::Has(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  return ids_.contains(id);
}

bool DamagedDisks::Add(const std::string& id) {
  if (const std::lock_guard lock(mutex_); !ids_.insert(id).second) return false;
  std::error_code full;
  std::filesystem::create_directory(directory_, full);
  fsync(Fd(open((directory_ / id).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)));
  return true;
}

void DamagedDisks::Remove(const std::string& id) {
  if (const std::lock_guard lock(mutex_); ids_.erase(id) == 0) return;
  unlink((directory_ / id).c_str());
}

}  // namespace splox::images

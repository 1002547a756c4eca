#include "jail/loop_device.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <sstream>

#include "base/descriptors.h"

namespace splox::jail {

LoopDevice AttachLoopDevice(int image) {
  const Fd control = CheckFd(open("/dev/loop-control", O_RDWR | O_CLOEXEC),
                             "use loop devices, which the disk of a named sandbox needs");
  loop_config config{.fd = static_cast<uint32_t>(image), .block_size = 4096};
  // Direct I/O keeps the image's blocks from being cached a second time under its file system.
  config.info.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO;
  for (int attempt = 0;; ++attempt) {
    const int number = Check(ioctl(control, LOOP_CTL_GET_FREE), "find a free loop device");
    const std::string path = "/dev/loop" + std::to_string(number);
    Fd device(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (device.get() >= 0 && ioctl(device, LOOP_CONFIGURE, &config) == 0) {
      return {path, std::move(device)};
    }
    const bool taken_meanwhile = errno == EBUSY || errno == ENXIO;
    if (!taken_meanwhile || attempt == 1000) FailWithErrno("attach the disk to", path);
  }
}

std::optional<LoopDevice> LoopIndex::Find(int image) {
  struct stat status;
  Check(fstat(image, &status), "examine the disk image");
  const Image wanted{status.st_dev, status.st_ino};
  const std::lock_guard lock(mutex_);
  const auto try_known = [&]() -> std::optional<LoopDevice> {
    const auto known = paths_.find(wanted);
    if (known == paths_.end()) return std::nullopt;
    Fd device(open(known->second.c_str(), O_RDONLY | O_CLOEXEC));
    if (ImageOf(device) != wanted) return std::nullopt;
    return LoopDevice{known->second, std::move(device)};
  };
  if (auto device = try_known()) return device;
  paths_.clear();
  for (const auto& entry : std::filesystem::directory_iterator("/sys/block")) {
    if (access((entry.path() / "loop").c_str(), F_OK) < 0) continue;
    const std::string path = "/dev" / entry.path().filename();
    paths_[ImageOf(Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC)))] = path;
  }
  return try_known();
}

LoopIndex::Image LoopIndex::ImageOf(int device) {
  loop_info64 info{};
  ioctl(device, LOOP_GET_STATUS64, &info);
  return {info.lo_device, info.lo_inode};
}

uint64_t LoopDevice::WrittenBytes() const {
  constexpr int kSectorsWritten = 7;
  std::istringstream counters(ReadFile(Attribute("stat")));
  uint64_t sectors = 0;
  for (int field = 0; field < kSectorsWritten; ++field) counters >> sectors;
  return sectors * 512;
}

std::string LoopDevice::Attribute(const char* name) const {
  return "/sys/block" / std::filesystem::path(path).filename() / name;
}

std::string LoopDevice::Ext4Attribute(const char* name) const {
  return "/sys/fs/ext4" / std::filesystem::path(path).filename() / name;
}

}  // namespace splox::jail

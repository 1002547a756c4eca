#include "jail/loop_device.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "jail/descriptors.h"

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

std::optional<LoopDevice> FindLoopDevice(int image) {
  struct stat wanted;
  Check(fstat(image, &wanted), "examine the disk image");
  for (const auto& entry : std::filesystem::directory_iterator("/sys/block")) {
    const auto backing = TryReadFile(entry.path() / "loop/backing_file");
    if (!backing) continue;
    const std::string path = "/dev" / entry.path().filename();
    Fd device(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    loop_info64 info;
    if (device.get() >= 0 && ioctl(device, LOOP_GET_STATUS64, &info) == 0 &&
        info.lo_device == wanted.st_dev && info.lo_inode == wanted.st_ino) {
      return LoopDevice{path, std::move(device)};
    }
  }
  return std::nullopt;
}

}  // namespace splox::jail

#include "jail/guard/ballast.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace splox::jail {

void Ballast::Fill() {
  if (file_.get() < 0) file_ = Fd(openat(directory_, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (fallocate(file_, 0, 0, static_cast<off_t>(full_bytes_)) == 0) bytes_ = full_bytes_;
}

void Ballast::GiveUp(uint64_t bytes) {
  const uint64_t left = bytes_ - std::min(bytes_, bytes);
  if (left < bytes_ && ftruncate(file_, static_cast<off_t>(left)) == 0) bytes_ = left;
}

}  // namespace splox::jail

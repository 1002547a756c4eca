#include "supervisor/git/submitted_paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "images/digest.h"

namespace splox::git {
namespace {

std::string SubmittedDirectory() {
  return "/var/tmp/splox-node-fleet-" + std::to_string(geteuid());
}

// The result holds no descriptor if the directory is missing, or if others could write to it.
Fd OpenSubmittedDirectory() {
  Fd directory(open(SubmittedDirectory().c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status;
  const bool is_ours = fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
                       (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return is_ours ? std::move(directory) : Fd();
}

}  // namespace

void RecordSubmitted(const std::string& path) {
  mkdir(SubmittedDirectory().c_str(), 0700);
  const Fd directory = OpenSubmittedDirectory();
  if (directory.get() < 0) {
    Fail(SubmittedDirectory() + " must be a directory that only the node's user can write to.");
  }
  CheckFd(openat(directory, images::DigestOf(path).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
          "record a harness in", SubmittedDirectory());
}

bool WasSubmitted(const std::string& path) {
  return faccessat(OpenSubmittedDirectory(), images::DigestOf(path).c_str(), F_OK, 0) == 0;
}

}  // namespace splox::git

// Switches the file system uid and gid of a worker for one scope.
#pragma once

#include <sys/fsuid.h>
#include <sys/prctl.h>

#include <cstdint>

namespace splox::jail {

// While it exists, the worker opens and makes files with the rights of that user and group.
class FileUser {
 public:
  explicit FileUser(uint32_t id) : former_(Become(id)) {}
  ~FileUser() { Become(former_); }
  FileUser(const FileUser&) = delete;

  uint32_t former() const { return former_; }

 private:
  static uint32_t Become(uint32_t id) {
    setfsgid(id);
    const uint32_t former = setfsuid(id);
    prctl(PR_SET_DUMPABLE, 0);  // A change of ids resets this flag.
    return former;
  }

  uint32_t former_;
};

}  // namespace splox::jail

// Switches the ids with which a worker uses files, for one scope.
#pragma once

#include <grp.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include <cstdint>

#include "guest/init/login.h"

namespace splox::jail {

// While it exists, the worker opens and makes files with the rights of that user.
class FileUser {
 public:
  explicit FileUser(const Login& login)
      : has_groups_(!login.groups.empty()),
        former_gid_(setfsgid(login.gid)),
        former_(setfsuid(login.uid)) {
    if (has_groups_) setgroups(login.groups.size(), login.groups.data());
    prctl(PR_SET_DUMPABLE, 0);  // A change of ids resets this flag.
  }

  // The group is that of the sandbox's login for its own id, and otherwise has the user's number.
  explicit FileUser(uint32_t uid)
      : FileUser(Login{.uid = uid, .gid = uid == OwnLogin().uid ? OwnLogin().gid : uid}) {}

  ~FileUser() {
    if (has_groups_) setgroups(0, nullptr);
    setfsgid(former_gid_);
    setfsuid(former_);
    prctl(PR_SET_DUMPABLE, 0);
  }
  FileUser(const FileUser&) = delete;

  uint32_t former() const { return former_; }

 private:
  bool has_groups_;
  uint32_t former_gid_;
  uint32_t former_;
};

}  // namespace splox::jail

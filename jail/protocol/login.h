// Who a sandbox's commands and file tools act as, and where their paths start.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jail/protocol/layout.h"

namespace splox::jail {

// The default is the account `user`, which every image has.
struct Login {
  bool operator==(const Login&) const = default;

  // Starts "~" at the home directory, and any other relative path at the working directory.
  std::string Absolute(const std::string& path) const {
    if (path.starts_with('/')) return path;
    if (path.empty()) return workdir;
    if (path == "~") return home;
    if (path.starts_with("~/")) return home + path.substr(1);
    return (workdir == "/" ? "" : workdir) + "/" + path;
  }

  // This login, or with `root` that of the sandbox's root.
  Login Or(bool root) const {
    return !root || uid == 0 ? *this : Login{"root", 0, 0, {}, "/root", workdir};
  }

  std::string name = "user";
  uint32_t uid = kUserId;
  uint32_t gid = kUserId;
  std::vector<uint32_t> groups;  // Its supplementary groups.
  std::string home = kHome;
  std::string workdir = kHome;
};

}  // namespace splox::jail

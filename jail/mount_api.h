// Mounts as descriptors: made detached, then attached by descriptor.
#pragma once

#include <linux/mount.h>

#include <cstdint>
#include <initializer_list>
#include <string>

#include "base/errors.h"

namespace splox::jail {

inline constexpr uint64_t kNoPrivileges = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

// An empty value makes the option a flag.
struct MountOption {
  const char* key;
  std::string value;
};

Fd NewFileSystem(const char* type, std::initializer_list<MountOption> options, uint64_t attributes);

enum class Submounts { kLeave, kInclude };
Fd CloneMount(int directory, const std::string& path, Submounts submounts, uint64_t attributes);

// Shows the ids stored in a detached mount as `user_namespace` maps them. False if its file system
// cannot.
bool TryMapIds(int mount, int user_namespace);

void Attach(int mount, int directory, const std::string& path);

}  // namespace splox::jail

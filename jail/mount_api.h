// Mounts as descriptors: made detached, then attached by descriptor.
#pragma once

#include <linux/mount.h>

#include <cstdint>
#include <initializer_list>
#include <string>

#include "base/errors.h"

namespace splox::jail {

inline constexpr uint64_t kNoPrivileges = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

// Marks the writable mounts of the host, for guest/init/set_id.cc. The flag has no effect that a
// program would notice, and a sandbox cannot clear it.
inline constexpr uint64_t kMarkOfHostMounts = MOUNT_ATTR_NODIRATIME;

// An empty value makes the option a flag.
struct MountOption {
  const char* key;
  std::string value;
};

Fd NewFileSystem(const char* type, std::initializer_list<MountOption> options, uint64_t attributes);

enum class Submounts { kLeave, kInclude };
Fd CloneMount(int directory, const std::string& path, Submounts submounts, uint64_t attributes);

// Makes one mount read-only, and not those below it.
void MakeReadOnly(int mount);

// Shows the ids stored in a detached mount as `user_namespace` maps them. False if its file system
// cannot.
bool TryMapIds(int mount, int user_namespace);

void Attach(int mount, int directory, const std::string& path);

}  // namespace splox::jail

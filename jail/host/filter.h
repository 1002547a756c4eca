#pragma once

#include <compare>
#include <string>

namespace splox::jail {

struct FilterOptions {
  bool debugging = false;             // Allows ptrace and process_vm_*.
  bool writable_host_mounts = false;  // Refuses set-uid and set-gid modes.

  auto operator<=>(const FilterOptions&) const = default;
};

// The seccomp program, as the kernel takes it.
std::string CompileFilter(FilterOptions options);

}  // namespace splox::jail

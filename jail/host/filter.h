// Compiles the seccomp filter that every process of a sandbox runs under.
#pragma once

#include <string>
#include <tuple>

namespace splox::jail {

struct FilterOptions {
  bool debugging = false;             // Allows ptrace and process_vm_*.
  bool writable_host_mounts = false;  // Refuses set-uid and set-gid modes.

  bool operator<(const FilterOptions& other) const {
    return std::tie(debugging, writable_host_mounts) <
           std::tie(other.debugging, other.writable_host_mounts);
  }
};

// The seccomp program, as the kernel takes it.
std::string CompileFilter(FilterOptions options);

}  // namespace splox::jail

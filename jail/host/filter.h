// Compiles the seccomp filter that every process of a sandbox runs under.
#pragma once

#include <compare>
#include <string>

namespace splox::jail {

struct FilterOptions {
  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with zero for a pointer's.
  auto operator<=>(const FilterOptions&) const = default;

  bool tracing = false;  // Allows ptrace and process_vm_*.
  bool nested = false;   // Allows namespaces and mounts.

  // Passes the calls that set a set-uid or set-gid bit on to pid 1. See guest/init/set_id.h.
  bool judges_set_id = false;

  // Allows splice, and sendfile without an offset. Those can wait while they hold a pipe's lock, so
  // no program of the sandbox may share a pipe with the supervisor. See guest/init/pipe_relay.h.
  bool splicing = false;
};

// The seccomp program, as the kernel takes it.
std::string CompileFilter(FilterOptions options);

}  // namespace splox::jail

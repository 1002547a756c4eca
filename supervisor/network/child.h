// Starts one of the node's unprivileged programs, and speaks RPC with it.
#pragma once

#include <capnp/capability.h>

#include <filesystem>
#include <memory>
#include <span>

#include "base/event_loop.h"
#include "jail/host/id_ranges.h"

namespace splox {

// The supervisor's side of splox-loop or splox-gateway. The process starts when it is first needed,
// under ids of its own, and again after it dies.
class Child {
 public:
  // The process gets nothing of the node's environment but the variables `passed_on`.
  Child(EventLoop& loop, jail::IdRanges& ids, std::filesystem::path program,
        std::span<const char* const> passed_on);
  ~Child() noexcept;

  // Returns the process's first RPC object. Its calls fail as disconnected if the process dies.
  capnp::Capability::Client Bootstrap();

  // Resolves when the process that the last Bootstrap reached has died.
  kj::Promise<void> WhenDead();

  uint64_t most_message_bytes = 64 << 20;  // In both directions.

 private:
  struct Process;

  EventLoop& loop_;
  jail::IdRanges& ids_;
  const std::filesystem::path program_;
  const std::span<const char* const> passed_on_;
  std::shared_ptr<Process> process_;
};

}  // namespace splox

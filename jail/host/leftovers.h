// Holds the namespaces that ended sandboxes leave over, so that freeing them slows no start.
#pragma once

#include <vector>

#include "base/errors.h"
#include "base/event_loop.h"

namespace splox::jail {

// The kernel takes as long to dismantle a sandbox's namespaces as to build them. This class holds
// them open until a burst of starts is over, and then releases them together.
class Leftovers {
 public:
  explicit Leftovers(EventLoop& loop) : loop_(loop) {}

  // Call this just before the sandbox's pid 1 is killed.
  void Hold(pid_t init);

  // The number of sandboxes whose namespaces are still held or being released.
  size_t size() const { return held_ + releasing_; }

 private:
  kj::Promise<void> Release();

  EventLoop& loop_;
  std::vector<Fd> namespaces_;
  size_t held_ = 0;
  size_t releasing_ = 0;
  kj::Promise<void> waiting_ = nullptr;
};

}  // namespace splox::jail

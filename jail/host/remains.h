#pragma once

#include <vector>

#include "base/check.h"
#include "base/event_loop.h"

namespace splox::jail {

// The kernel takes as long to dismantle a sandbox's namespaces as to build them. This holds those
// of ended sandboxes until a burst of starts is over, and then lets them go together.
class Remains {
 public:
  explicit Remains(EventLoop& loop) : loop_(loop) {}

  // Just before that pid 1 is killed.
  void Hold(pid_t init);

  // How many sandboxes it has something of.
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

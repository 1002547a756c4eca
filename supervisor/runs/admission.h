// Whether the node takes new work. It takes none while it drains, or once it has begun to shut
// down.
#pragma once

#include <kj/function.h>

#include "supervisor/store/ledger.h"

namespace splox {

class Admission {
 public:
  explicit Admission(NodeEvents& events) : events_(events) {}

  // Fails with a temporary error while the node drains or shuts down.
  void RequireOpen() const;

  bool draining() const { return draining_; }
  void SetDraining(bool draining);

  bool closing() const { return closing_; }
  void BeginClosing() { closing_ = true; }

 private:
  NodeEvents& events_;
  bool draining_ = false;
  bool closing_ = false;
};

// Whether a run that code starts must wait for a free slot. `depth` is the number of runs above
// the new one, and `taken` counts the sandbox's runs from code at that depth. `has_room` says
// whether the [capacity] of the tenant and the node allows another run.
//
// Each depth has its own slots. A run waits only for deeper runs, so a run that has a slot can
// always go on, and the queue cannot deadlock.
bool MustQueueRunFromCode(uint32_t depth, int64_t taken, kj::FunctionParam<bool()> has_room);

}  // namespace splox

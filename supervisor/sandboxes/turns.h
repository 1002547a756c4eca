// Runs the operations on one sandbox one after another, so that a start, a stop, a pause and a
// copy of its disk never overlap. The time in which an operation runs is called its turn.
#pragma once

#include <functional>

#include "base/event_loop.h"

namespace splox {

class Sandbox;

class Turns {
 public:
  Turns(EventLoop& loop, Sandbox& sandbox) : loop_(loop), sandbox_(sandbox) {}

  // Runs `operation` once all earlier ones have ended. It runs to its end, and keeps the sandbox
  // alive, even if the caller drops the promise.
  kj::Promise<void> Run(std::function<Task<void>()> operation);

 private:
  EventLoop& loop_;
  Sandbox& sandbox_;
  kj::Promise<void> last_ = kj::READY_NOW;
};

}  // namespace splox

// Tells the forks in which the attempts of an eval are made from other sandboxes.
#pragma once

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Its value is the name of the sandbox whose eval it is.
inline constexpr char kEvalLabel[] = "splox/eval-of";

inline bool IsEvalFork(const Sandbox& sandbox) {
  return sandbox.spec().labels.contains(kEvalLabel);
}

}  // namespace splox

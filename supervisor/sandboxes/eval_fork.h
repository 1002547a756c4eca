// Recognises the sandboxes that were forked for the attempts of an eval.
#pragma once

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// This label's value is the name of the sandbox that is being evaluated.
inline constexpr char kEvalLabel[] = "splox/eval-of";

inline bool IsEvalFork(const Sandbox& sandbox) {
  return sandbox.spec().labels.contains(kEvalLabel);
}

}  // namespace splox

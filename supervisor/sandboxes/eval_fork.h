// Recognises the sandboxes that were forked for the attempts of an eval.
#pragma once

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// This label's value is the name of the sandbox that is being evaluated.
inline constexpr char kEvalLabel[] = "splox/eval-of";

// If an agent has asked for the eval, this label's value is the id of its run.
inline constexpr char kEvalCallerLabel[] = "splox/eval-by";

inline bool IsEvalFork(const Sandbox& sandbox) {
  return sandbox.spec().labels.contains(kEvalLabel);
}

}  // namespace splox

#include "supervisor/runs/admission.h"

#include <utility>

#include "base/check.h"

namespace splox {

void Admission::RequireOpen() const {
  if (closing()) FailForNow("the node is shutting down");
  if (draining_) {
    FailForNow(
        "the node is draining, and takes no new work. `splox-node drain --cancel` ends that.");
  }
}

void Admission::SetDraining(bool draining) {
  if (std::exchange(draining_, draining) != draining)
    events_.AddAboutNode(draining ? "draining" : "undrained");
}

}  // namespace splox

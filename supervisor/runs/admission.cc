#include "supervisor/runs/admission.h"

#include <utility>

#include "base/errors.h"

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

bool MustQueueRunFromCode(uint32_t depth, int64_t taken, kj::FunctionParam<bool()> has_room) {
  constexpr int64_t kSlotsAtTheTop = 32, kSlotsBelow = 16;
  // Waiting for capacity helps only if one of the sandbox's own runs will end and make room.
  if (depth == 0 && taken > 0 && !has_room()) return true;
  return taken >= (depth <= 1 ? kSlotsAtTheTop : kSlotsBelow);
}

}  // namespace splox

#include "jail/host/leftovers.h"

#include <fcntl.h>

#include <utility>

namespace splox::jail {

constexpr size_t kMostLeftovers = 8;
constexpr double kBurstGapSeconds = 0.02;

// Without root the namespaces cannot be opened, so they end with their processes.
void Leftovers::Hold(pid_t init) {
  for (const char* kind : {"mnt", "net", "ipc"}) {
    const std::string path = "/proc/" + std::to_string(init) + "/ns/" + kind;
    namespaces_.emplace_back(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  }
  if (++held_ == kMostLeftovers) return loop_.Detach(Release());
  waiting_ = loop_.After(kBurstGapSeconds)
                 .then([this] { loop_.Detach(Release()); })
                 .eagerlyEvaluate(nullptr);
}

kj::Promise<void> Leftovers::Release() {
  const size_t count = std::exchange(held_, 0);
  releasing_ += count;
  return loop_.OnThread([all = std::exchange(namespaces_, {})]() mutable { all.clear(); })
      .then([this, count] { releasing_ -= count; });
}

}  // namespace splox::jail

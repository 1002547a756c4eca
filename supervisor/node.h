#pragma once

#include "supervisor/runs/runs.h"
#include "supervisor/sandboxes/sandboxes.h"

namespace splox {

// Everything that a supervisor serves.
struct Node {
  Node(EventLoop& loop, Config config, const std::filesystem::path& state_dir);

  // Ends the runs, and the sandboxes that do not outlive a supervisor. Later calls wait for the
  // first.
  kj::Promise<void> Close(bool stop_sandboxes);

  // Resolves once Close has finished.
  kj::Promise<void> WhenClosed() { return closed_.addBranch(); }
  bool closing() { return !close_->isWaiting(); }

  // Sandboxes that are gone for their users, and not yet cleaned up.
  size_t ending_sandboxes();

  Site site;
  Runs runs;
  Sandboxes sandboxes;
  const int64_t started_at;

 private:
  Task<void> CloseOn(kj::Promise<bool> request);

  kj::Own<kj::PromiseFulfiller<bool>> close_;
  kj::ForkedPromise<void> closed_ = nullptr;
};

}  // namespace splox

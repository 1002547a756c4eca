// Installs the dependencies that a sandbox's harness declares.
#pragma once

#include <functional>
#include <string>

#include "base/task.h"

namespace splox {

class Sandbox;

// Applies the dependency files of a sandbox's harness, for all of its tool hosts. It runs one
// attempt at a time, as a command of its own, so that no request's time limit or cancellation cuts
// it short. The sandbox's disk records a success. A failure is remembered only here, until it is
// worth another attempt.
class Installer {
 public:
  explicit Installer(Sandbox& sandbox) : sandbox_(sandbox) {}

  // Returns why the dependency files with that `digest` could not be applied, or an empty text on
  // success. It calls `on_wait` first, unless it can answer at once with an earlier failure.
  Task<std::string> Apply(std::string digest, std::function<void()> on_wait);

  // Allows a new attempt at once, since a start or a new network may have mended what failed.
  void ForgetFailure();

 private:
  Task<std::string> Attempt();

  Sandbox& sandbox_;
  std::string digest_;  // The digest of the last attempt's files.
  bool running_ = false;
  int failures_ = 0;  // Failures in a row with that digest.
  int changes_ = 0;   // Calls of ForgetFailure.
  double retry_at_ = 0;
  kj::ForkedPromise<std::string> attempt_ = nullptr;
};

}  // namespace splox

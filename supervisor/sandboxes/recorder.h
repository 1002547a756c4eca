// Writes down what happens to one sandbox: in its record, from which the next supervisor restores
// it, and in the node's events, which clients follow. An ephemeral sandbox has no record.
#pragma once

#include <string>

#include "supervisor/store/ledger.h"
#include "supervisor/store/space.h"
#include "supervisor/store/store.h"

namespace splox {

class Sandbox;

class SandboxRecorder {
 public:
  SandboxRecorder(Store& store, Space& space, NodeEvents& events, const Sandbox& sandbox)
      : store_(store), space_(space), events_(events), sandbox_(sandbox) {}

  // The record of a named sandbox that is about to be made.
  SandboxRecord NewRecord() const;

  // Records the state that the next supervisor is to restore. A failure is only logged, because a
  // full disk must not keep a sandbox from being stopped.
  void Want(const char* wanted);

  // Records a change of the spec that has taken effect already.
  void RecordSpec();

  // Adds sandbox.`what` to the node's events, unless the sandbox is a spare.
  void Announce(const std::string& what, const std::string& reason = "");

 private:
  Store& store_;
  Space& space_;
  NodeEvents& events_;
  const Sandbox& sandbox_;
};

}  // namespace splox

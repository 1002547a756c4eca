// Whether the node takes new work. It takes none while it drains, or once it has begun to shut
// down.
#pragma once

#include "supervisor/store/ledger.h"

namespace splox {

class Admission {
 public:
  explicit Admission(NodeEvents& events) : events_(events) {}

  // Refuses, for now, while the node drains or shuts down.
  void RequireOpen() const;

  bool draining() const { return draining_; }
  void SetDraining(bool draining);

  bool closing() const { return closing_; }
  void BeginClosing() { closing_ = true; }

 private:
  NodeEvents& events_;
  bool draining_ = false;
  bool closing_ = false;
};

}  // namespace splox

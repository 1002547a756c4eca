// The operator's terminal, while a program in a sandbox has its keys.
#pragma once

#include "rpc/node.capnp.h"

namespace splox::cli {

// Standard input's terminal passes every key on untouched. Its settings come back with the
// destructor, and before a signal ends or stops the process.
class RawMode {
 public:
  RawMode();
  ~RawMode();
  RawMode(const RawMode&) = delete;
};

// That of the first standard stream that has one, or else 24 by 80.
void MeasureTerminal(rpc::TerminalSize::Builder size);

}  // namespace splox::cli

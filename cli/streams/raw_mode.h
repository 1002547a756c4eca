// Puts the user's terminal into raw mode while a program in a sandbox reads its keys.
#pragma once

#include "rpc/node.capnp.h"

namespace splox::cli {

// While this object lives, standard input's terminal passes every key on unchanged. Its settings
// are restored by the destructor, and before a signal ends or stops the process.
class RawMode {
 public:
  // kKeysOnly only turns off echo and line editing. Ctrl-C and the output work as before.
  enum Extent : uint8_t { kEverything, kKeysOnly };

  explicit RawMode(Extent extent = kEverything);
  ~RawMode();
  RawMode(const RawMode&) = delete;

  // For a process that is about to exit without running the destructor.
  static void RestoreTerminal();
};

// Gives the size of the first standard stream that is a terminal, or else 24 by 80.
void MeasureTerminal(rpc::TerminalSize::Builder size);

}  // namespace splox::cli

// A dialect is how a session talks to one kind of interpreter: a persistent shell or a Python
// context.
#pragma once

#include <string>
#include <vector>

#include "guest/tools/call.h"

namespace splox::jail {

// The signal that makes an interpreter abandon what it is running. It is a real-time signal, which
// the user's code has no use for. SIGINT would have no effect on a shell whose child survives it,
// or on Python in os.system.
inline constexpr int kInterrupt = 63;

// Both kinds of interpreter read instructions from standard input. For each instruction, the
// interpreter runs the file "input" of the session's directory with its output in the FIFOs "out"
// and "err", and then writes one line to the FIFO "report".
struct Dialect {
  const char* noun;  // "shell" or "context". Also the tool's argument that names one.
  const char* code_argument;
  std::vector<std::string> (*argv)();
  std::string (*greeting)();
  std::string (*instruction)(const std::string& directory, const std::string& token,
                             std::string_view code);

  // The text to send after kInterrupt. Once the report ends in `ready_reply`, the interpreter is
  // ready for the next instruction.
  std::string (*ready_probe)(const std::string& directory);
  const char* ready_reply;

  // Adds what the report says to the result. `report` is empty if none came.
  void (*read_report)(const std::string& report, Result& result);
};

extern const Dialect kShell;
extern const Dialect kPython;

}  // namespace splox::jail

#pragma once

#include <string>
#include <vector>

#include "guest/tools/call.h"

namespace splox::jail {

// Makes an interpreter abandon what it is running. It is a real-time signal, which the code has no
// use for. SIGINT would be lost on a shell whose child survives it, and on Python in os.system.
inline constexpr int kInterrupt = 63;

// What tells a persistent shell from a Python context. Either reads instructions from its standard
// input. On each it runs the file "input" of the session's directory with its output in the FIFOs
// "out" and "err", and then writes one line to the FIFO "report".
struct Dialect {
  const char* noun;  // Also the argument that names one.
  const char* code_argument;
  std::vector<std::string> (*argv)();
  std::string (*greeting)();
  std::string (*instruction)(const std::string& directory, const std::string& token);

  // Sent after kInterrupt. Once the report ends in `back`, it is ready for the next instruction.
  std::string (*roll_call)(const std::string& directory);
  const char* back;

  // Adds what the report says to the result. An empty one means that none came.
  void (*read_report)(const std::string& report, Result& result);
};

extern const Dialect kShell;
extern const Dialect kPython;

}  // namespace splox::jail

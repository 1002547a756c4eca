// The programs that the CLI starts or becomes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/host_program.h"

namespace splox::cli {

// A program that can be started any number of times. It gets / as its directory, default signal
// handling, and no descriptor but those given.
class Program {
 public:
  // argv[0] is a path. Without `env`, the program has ours.
  explicit Program(std::vector<std::string> argv,
                   std::optional<std::vector<std::string>> env = std::nullopt);

  using Own = HostProgram::Own;

  // The program's descriptor N is fds[N], or /dev/null for -1.
  pid_t Spawn(Own own, std::vector<int> fds) const;

  // Runs it to its end with its output on pipes, and returns its standard output. Throws, with what
  // it wrote on standard error, if it fails or falls silent for that long.
  std::string Run(int timeout_ms, int64_t* peak_bytes = nullptr) const;

  // Replaces this process, and changes nothing of the above.
  [[noreturn]] void Exec() const;

 private:
  std::vector<std::string> argv_;
  std::vector<std::string> env_;
};

// Waits for a child. Its exit status, or 128 + the signal. `peak_bytes` gets the most memory
// that it or a descendant held.
int Reap(pid_t child, int64_t* peak_bytes = nullptr);

// Any process, safe from the reuse of its pid.
class ProcessWatch {
 public:
  explicit ProcessWatch(pid_t pid);

  // Whether it has ended. A negative time-out never passes.
  bool AwaitEnd(int timeout_ms) const;

 private:
  Fd fd_;
};

}  // namespace splox::cli

// Starts other programs, as children of the CLI or in its place.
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
  // argv[0] is a path. Without `env`, the program inherits our environment.
  explicit Program(std::vector<std::string> argv,
                   std::optional<std::vector<std::string>> env = std::nullopt);

  using Own = HostProgram::Own;

  // The program's descriptor N is fds[N], or /dev/null for -1.
  pid_t Spawn(Own own, std::vector<int> fds) const;

  // Runs the program to its end, and returns its standard output. Throws, with its standard error,
  // if it fails or writes nothing for `timeout_ms`.
  std::string Run(int timeout_ms, int64_t* peak_bytes = nullptr) const;

  // Replaces this process. Unlike Spawn, it leaves the directory, signals and descriptors as they
  // are.
  [[noreturn]] void Exec() const;

 private:
  std::vector<std::string> argv_;
  std::vector<std::string> env_;
};

// Waits for a child, and returns its exit status, or 128 + the signal. `peak_bytes` gets the most
// memory that the child or a descendant held.
int Reap(pid_t child, int64_t* peak_bytes = nullptr);

// Watches any process for its end, even if its pid is reused.
class ProcessWatch {
 public:
  explicit ProcessWatch(pid_t pid);

  // Returns whether the process has ended. A negative time-out waits for ever.
  bool AwaitEnd(int timeout_ms) const;

 private:
  Fd fd_;
};

}  // namespace splox::cli

// Other programs on this host.
#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace splox::cli {

// A program's start, prepared once. It gets / as its directory, default signal handling, and no
// descriptor but those given.
class Program {
 public:
  // argv[0] is a path. Without `env`, the program has ours.
  explicit Program(std::vector<std::string> argv,
                   std::optional<std::vector<std::string>> env = std::nullopt);
  Program(const Program&) = delete;

  // What it gets of its own. Either keeps it from our terminal's Ctrl-C.
  enum class Own : uint8_t { kProcessGroup, kSession };

  // The program's descriptor N is fds[N], or /dev/null for -1. Each must be at least N.
  pid_t Spawn(Own own, std::initializer_list<int> fds) const;

  // Runs it to its end with its output on pipes, and returns its standard output. Throws, with what
  // it wrote on standard error, if it fails or falls silent for that long.
  std::string Run(int timeout_ms, int64_t* peak_bytes = nullptr) const;

  // Replaces this process, and changes nothing of the above.
  [[noreturn]] void Exec() const;

 private:
  char* const* envp() const;

  std::vector<std::string> argv_;
  std::optional<std::vector<std::string>> env_;
  std::vector<char*> argv_pointers_;
  std::vector<char*> env_pointers_;
};

struct Pipe {
  Pipe();

  kj::AutoCloseFd reader;
  kj::AutoCloseFd writer;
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
  kj::AutoCloseFd fd_;
};

}  // namespace splox::cli

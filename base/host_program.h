// Starting programs on the host, and waiting for them without an event loop.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/check.h"

namespace splox {

struct HostProgram {
  // In place of a descriptor: argv[0] is the path. Only so can the program be a script.
  static constexpr int kByPath = -1;

  // What it gets of its own. Either keeps it from the Ctrl-C of our terminal.
  enum class Own : uint8_t { kSession, kProcessGroup };

  int executable;  // Run by descriptor, so `user` needs no access to its path.
  std::vector<std::string> argv;
  std::vector<std::string> env;   // All of it.
  std::vector<int> fds;           // fds[n] becomes its descriptor n; it gets no others.
  std::optional<uint32_t> user;   // Only root can choose; for others it stays their own.
  std::optional<uint32_t> group;  // If it is not the user's number.
  Own own = Own::kSession;
  const char* directory = nullptr;  // Its working directory, if that is not ours.
};

// Fails with the advice to install `package`.
Fd FindSystemProgram(const std::string& name, const char* package);

// Starts it with default signal handling.
pid_t StartHostProgram(HostProgram program);

// These run a program to its end, and fail with its output if it does. They block.
std::string RunHostProgram(int executable, const std::vector<std::string>& argv,
                           std::vector<int> more_fds = {});
void RunSystemProgram(const std::vector<std::string>& argv, const char* package,
                      std::vector<int> more_fds = {});

// Its directories may be of any depth and mode. It follows no link and crosses no mount. Blocks.
void RemoveUntrustedTree(const std::string& path);

// A pidfd, which becomes readable when the process ends. On failure the result holds no descriptor,
// and errno says why.
Fd TryOpenProcess(pid_t pid);

}  // namespace splox

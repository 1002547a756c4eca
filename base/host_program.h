// Starting programs on the host, and waiting for them without an event loop.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/errors.h"

namespace splox {

struct HostProgram {
  // Set `executable` to this to run the path in argv[0]. A script can only be run this way.
  static constexpr int kByPath = -1;

  // Whether the program gets its own session or its own process group. Either keeps our terminal's
  // Ctrl-C from reaching it.
  enum class Own : uint8_t { kSession, kProcessGroup };

  int executable;  // Run by descriptor, so `user` needs no access to its path.
  std::vector<std::string> argv;
  std::vector<std::string> env;   // The whole environment; nothing is inherited.
  std::vector<int> fds;           // fds[n] becomes its descriptor n; it gets no others.
  std::optional<uint32_t> user;   // Ignored unless the caller is root.
  std::optional<uint32_t> group;  // By default, the same number as `user`.
  Own own = Own::kSession;
  const char* directory = nullptr;  // Its working directory, if that is not ours.
};

// Fails with the advice to install `package`.
Fd FindSystemProgram(const std::string& name, const char* package);

// Starts the program with default signal handling.
pid_t StartHostProgram(HostProgram program);

// These block until the program ends. If the program fails, they fail with its output.
std::string RunHostProgram(int executable, const std::vector<std::string>& argv,
                           std::vector<int> more_fds = {});
void RunSystemProgram(const std::vector<std::string>& argv, const char* package,
                      std::vector<int> more_fds = {});

// Removes a tree whose directories may have any depth and mode. It follows no link, crosses no
// mount, and blocks.
void RemoveUntrustedTree(const std::string& path);

// A pidfd, which becomes readable when the process ends. On failure the result holds no descriptor,
// and errno says why.
Fd TryOpenProcess(pid_t pid);

}  // namespace splox

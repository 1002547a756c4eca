#pragma once

#include <sys/types.h>

#include <string>
#include <variant>
#include <vector>

#include "jail/frames.pb.h"

namespace splox::jail {

// Starts the program or script of `exec` in a session of its own, with fds[n] as its descriptor n.
std::variant<pid_t, NotStarted> Spawn(const Exec& exec, std::vector<int> fds);

std::string ExplainForkFailure(int error);

}  // namespace splox::jail

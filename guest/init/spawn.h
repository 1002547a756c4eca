// Starts a command's process inside the sandbox.
#pragma once

#include <sys/types.h>

#include <string>
#include <variant>
#include <vector>

#include "guest/init/login.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// Starts the program or script of `exec` in a session of its own, with fds[n] as its descriptor n.
std::variant<pid_t, NotStarted> Spawn(const Exec& exec, std::vector<int> fds);

pid_t SpawnOrFail(const Exec& exec, std::vector<int> fds);

// Adds NAME=VALUE to the environment, in place of any earlier value.
void SetVariable(Exec& exec, const std::string& entry);

std::string ExplainForkFailure(int error);

// Fixes RLIMIT_NPROC at kSpareProcesses below its soft limit. That leaves the spare processes to
// workers, and to the first process of a command that ends with its call.
bool GiveUpSpareProcesses();

}  // namespace splox::jail

// The subcommands of splox-jail. The supervisor runs each in a process of its own.
#pragma once

#include <span>
#include <string>

namespace splox::jail {

// `words` is one of these, and the result an exit status:
//
//   thaw FILE VALUE   If standard input ends without a byte, writes VALUE to the cgroup's FILE.
//   continue PID      In that case, continues the process and its descendants.
//   copy FROM TO      Copies a directory of a node without root, whatever its modes.
//   survey DIRECTORY  Prints the bytes that such a directory takes, and a number that changes
//                     with anything in it.
//   guard RESERVE     Is the disk guard (guard/guard.h), which keeps that many bytes in reserve.
int RunSubcommand(std::span<const std::string> words);

}  // namespace splox::jail

// Reads the RUN argument of the `runs` commands.
#pragma once

#include <string>

#include "cli/node/connection.h"

namespace splox::cli {

inline constexpr Option kRunOption{"RUN", "", "An id from `splox-node runs list`, or last",
                                   Option::kRequired};

// The word `last` stands for the newest run that is no sub-agent's. Call this once in a command, so
// that all its calls mean the same run.
std::string ReadRunId(Connection& connection, const Arguments& arguments);

}  // namespace splox::cli

// What the commands with --fleet share.
#pragma once

#include "cli/node/connection.h"

namespace splox::cli {

inline constexpr Option kOfFleet{"--fleet", "", "It is a run of the fleet, on any node"};

// Pipelined: a refusal shows in the first call that is waited for.
rpc::Fleet::Client GetFleet(Connection& connection);

// `run --fleet`.
int RunInFleet(const Arguments& arguments);

}  // namespace splox::cli

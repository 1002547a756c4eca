// Probes that time work of the node, requested through the RPC or through the CLI.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

Probe PooledSandbox(Rig& rig);
Probe SpareSandbox(Rig& rig);
Probe ColdSandbox(Rig& rig);
Probe ColdOnSmallImage(Rig& rig);
Probe ColdOnLargeImage(Rig& rig);
Probe ComputeExec(Rig& rig);
Probe ComputeExecIn(Rig& rig, const std::string& name);
Probe ComputeShell(Rig& rig);
Probe OwnTool(Rig& rig);
Probe OwnToolWithHook(Rig& rig);
Probe ReadSmallFile(Rig& rig);
Probe Grep(Rig& rig);
Probe CliFresh(Rig& rig);
Probe CliLive(Rig& rig);

// Each returns once the node has a sandbox of that kind ready.
void AwaitPooledSandbox(Rig& rig);
void AwaitSpareSandbox(Rig& rig);

// Looks the sandbox up by its name, and runs `true` in it. Returns the milliseconds.
double TimeExec(Rig& rig, rpc::Node::Client& node, const std::string& sandbox);

// Each returns a sandbox that has done one piece of work, so that it is idle as a sandbox in use
// would be.
IdleSandbox IdleEphemeral(Rig& rig, const std::string& name);
IdleSandbox IdleNamed(Rig& rig, const std::string& name);
IdleSandbox IdleWithToolHost(Rig& rig, const std::string& name);

// The variables that a command in a sandbox gets, as NAME=VALUE.
std::vector<std::string> SandboxEnvironment(Rig& rig);

}  // namespace splox::bench

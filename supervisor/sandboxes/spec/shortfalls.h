// A shortfall is something that the node cannot enforce or provide on this host, such as a memory
// limit without the cgroup controller. These functions list them, and refuse specs that they
// affect.
#pragma once

#include "supervisor/network/router.h"
#include "supervisor/sandboxes/jail_builder.h"

namespace splox {

std::vector<jail::Shortfall> Shortfalls(const jail::Jailer& jailer, const network::Router& router);

// Fails if the client or the config sets a limit that the host cannot enforce, or if a mount would
// let the sandbox send commands to the node. A built-in default limit is skipped instead, so pass
// `asked` before Resolve() fills in the defaults.
void RefuseUnenforceable(const JailBuilder& jails, const Config& config, const Spec& asked,
                         bool ephemeral = false);

// Makes the same checks on a stored spec before its sandbox starts, because the host that the
// sandbox was created on may have enforced more. A limit that equals the config's counts as unset.
void RefuseLapsedLimits(const JailBuilder& jails, const Config& config, const Spec& resolved);

}  // namespace splox

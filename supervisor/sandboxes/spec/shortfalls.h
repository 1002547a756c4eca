// What this node cannot do on this host.
#pragma once

#include "supervisor/network/router.h"
#include "supervisor/sandboxes/jail_builder.h"

namespace splox {

std::vector<jail::Shortfall> Shortfalls(const jail::Jailer& jailer, const network::Router& router);

// Fails if `asked`, before its defaults are filled in, or the config sets a limit that would not
// hold, or if a mount would let the sandbox command the node.
void RefuseUnenforceable(const JailBuilder& jails, const Config& config, const Spec& asked,
                         bool ephemeral = false);

// The same before a named sandbox starts, since an earlier node may have been able to do more.
void RefuseLapsedLimits(const JailBuilder& jails, const Config& config, const Spec& resolved);

}  // namespace splox

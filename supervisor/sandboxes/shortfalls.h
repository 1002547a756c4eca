// What this node cannot do on this host.
#pragma once

#include "supervisor/sandboxes/site.h"

namespace splox {

std::vector<jail::Shortfall> Shortfalls(const Site& site);

// Fails if `asked`, before its defaults are filled in, sets a limit that would not hold.
void RefuseUnenforceable(const Site& site, const Spec& asked);

}  // namespace splox

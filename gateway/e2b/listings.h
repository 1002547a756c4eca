// Describes sandboxes and snapshots in the JSON that E2B's control calls return.
#pragma once

#include "gateway/e2b/control.h"

namespace splox::gateway::e2b {

// Includes the sandbox's tokens, for the client that will use it.
Json DescribeAccess(const TrackedSandbox& box, const std::string& domain);
Json DescribeSandbox(const TrackedSandbox& box, const std::string& domain);
Json DescribeSnapshot(const TrackedSandbox& box);

// These give one page of what the query selects, and name the next in a header.
Json ListSandboxes(const Control& call);
Json ListSnapshots(const Control& call);

}  // namespace splox::gateway::e2b

// Whether the node runs with root.
#pragma once

namespace splox {

// Whether this process is the machine's root. That of an unprivileged container is not, and can do
// no more than any other user.
bool IsHostRoot();

}  // namespace splox

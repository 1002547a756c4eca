// Whether the node runs with root.
#pragma once

namespace splox {

// Whether this process is the machine's root. The root of an unprivileged container does not count,
// since it can do no more than any other user.
bool IsHostRoot();

}  // namespace splox

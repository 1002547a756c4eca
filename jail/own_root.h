// Lets a node without root act as root in a user namespace.
#pragma once

namespace splox::jail {

// Becomes the root of a new user namespace that maps only the caller. That is enough to build a
// sandbox's tree, and to bypass the modes of the caller's files. The process must have a single
// thread.
void AssumeOwnRoot();

}  // namespace splox::jail

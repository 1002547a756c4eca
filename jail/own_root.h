#pragma once

namespace splox::jail {

// Without root: becomes the root of a user namespace that maps only the caller. That is enough to
// build a sandbox's tree, and to pass the modes of the caller's files. It needs a single thread.
void AssumeOwnRoot();

}  // namespace splox::jail

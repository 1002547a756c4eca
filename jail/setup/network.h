// The step that gives the sandbox its network namespace.
#pragma once

namespace splox::jail {

// Moves the caller to a new network namespace that has only `lo`, brings `lo` up, and sets the host
// name.
void EnterNewNetwork();

}  // namespace splox::jail

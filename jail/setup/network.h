#pragma once

namespace splox::jail {

// Moves the caller to a network namespace that has only `lo`, up, and names the host.
void EnterNewNetwork();

}  // namespace splox::jail

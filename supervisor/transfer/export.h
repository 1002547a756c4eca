#pragma once

#include "supervisor/checkpoints/checkpoints.h"

namespace splox {

// Writes the sandbox's archive to `pipe`. The sandbox goes on meanwhile.
Task<void> ExportSandbox(SandboxPtr sandbox, bool with_checkpoints, Fd pipe);

}  // namespace splox

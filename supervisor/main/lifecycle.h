// Runs a supervisor from its start to its exit.
#pragma once

#include <filesystem>
#include <functional>

#include "supervisor/config/config.h"

namespace splox {

// Serves until it is told to shut down, or has had neither a client nor a run for `idle_seconds`
// (zero: never), then exits the process. Calls `ready` once it listens.
[[noreturn]] void Serve(Config config, const std::filesystem::path& state_dir, double idle_seconds,
                        const std::function<void()>& ready);

}  // namespace splox

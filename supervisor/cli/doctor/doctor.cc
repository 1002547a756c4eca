#include "supervisor/cli/commands/commands.h"

namespace splox::cli {

constexpr Command kDoctor{
    .name = "doctor",
    .usage = "[--json]",
    .summary = "Build a sandbox, and name each problem of this host with its fix",
    .example = "splox-node doctor",
};

}  // namespace splox::cli

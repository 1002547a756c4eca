#include "cli/commands/commands.h"
#include "cli/hand_over.h"

namespace splox::cli {
namespace {

int BecomeBench(const Arguments&) { HandOverTo("splox-bench"); }

constexpr Option kBenchOptions[] = {
    {"--rounds", "N", "How often every row is visited (default: 50)"},
    {"--only", "ROW[,ROW]", "These rows and their peers; \"cli\" means every cli- row",
     Option::kRepeated},
    {"--sandboxes", "N", "How many the memory rows make (default: 500), or scale (1000)"},
    {"--files", "N", "How many the rows of checkpoints and forks have (default: 50000)"},
    {"--runs", "N", "How many the turns row has in its store (default: 100000)"},
    {"--stream", "SIZE", "How much the stream-, cp- and http- rows move (default: 1G)"},
};

}  // namespace

constexpr Command kBench{
    .name = "bench",
    .usage = "[OPTIONS]",
    .summary = "Measure the node beside bubblewrap, runc and gVisor",
    .details =
        "It uses a throw-away node under TMPDIR (default: /var/tmp), and whichever peers are\n"
        "installed. All rows take a few minutes and about 4 GiB of memory; keep the machine\n"
        "quiet. The rows scale, forks, large-checkpoint and http run only if --only names them.",
    .example = "splox-node bench --only pooled,cold --rounds 20",
    .groups = {{"Options", kBenchOptions}},
    .run = BecomeBench,
    .local_only = true,
};

}  // namespace splox::cli

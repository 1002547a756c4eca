#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/hand_over.h"
#include "supervisor/cli/run_request.h"

namespace splox::cli {

constexpr Command kChat{
    .name = "chat",
    .usage = "[-s NAME | SPEC] [OPTIONS]",
    .summary = "Talk with an agent of a harness, turn after turn",
    .details =
        "Ctrl-C cancels a turn or clears the line, and Ctrl-D ends the chat. For several lines,\n"
        "paste them, press Alt-Enter, or end a line with \\. From a pipe, each line is a turn.",
    .example =
        "splox-node chat --harness ./my-harness\n"
        "splox-node chat -s dev --chat review",
    .groups = {{"Options", kRunOptions}, kSpecGroup},
    .run = HandOver,
};

}  // namespace splox::cli

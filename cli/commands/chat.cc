#include "cli/commands/commands.h"
#include "cli/hand_over.h"
#include "cli/runs/run_request.h"

namespace splox::cli {

namespace {

constexpr Option kChatArguments[] = {{"ACTOR", "", "The actor to talk with, as @NAME"}};

}  // namespace

constexpr Command kChat{
    .name = "chat",
    .usage = "(-s NAME | SPEC) [OPTIONS] | [@ACTOR]",
    .summary = "Talk with an agent of a harness, turn after turn",
    .details =
        "Ctrl-C cancels a turn or clears the line, and Ctrl-D ends the chat. For several lines,\n"
        "paste them, press Alt-Enter, or end a line with \\. From a pipe, each line is a turn.\n"
        "A turn that starts with @NAME goes to that actor. What you type during a turn is sent to\n"
        "it. /help lists the commands, such as /diff and /undo. The limits apply to each turn.",
    .example =
        "splox-node chat --harness ./my-harness\n"
        "splox-node chat -s dev --chat review\n"
        "splox-node chat @reviewer",
    .groups = {{"Arguments", kChatArguments}, {"Options", kRunOptions}, kSpecGroup},
    .run = HandOver,
};

}  // namespace splox::cli

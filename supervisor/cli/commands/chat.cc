#include <fstream>

#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/host_process.h"
#include "supervisor/cli/locations.h"
#include "supervisor/cli/run_request.h"

namespace splox::cli {
namespace {

// splox-client reads the same command line again.
int HandOver(const Arguments&) {
  std::vector<std::string> argv;
  std::ifstream own("/proc/self/cmdline");
  for (std::string word; std::getline(own, word, '\0');) argv.push_back(word);
  argv.at(0) = OwnExecutable().replace_filename("splox-client");
  Program(std::move(argv)).Exec();
}

}  // namespace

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

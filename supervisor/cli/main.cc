#include <unistd.h>

#include <csignal>

#include "supervisor/cli/command_line.h"
#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/failure.h"
#include "supervisor/cli/standard_streams.h"

namespace splox::cli {
namespace {

int Main(std::vector<std::string> words) {
  ReserveStandardDescriptors();
  const CommandLine line(AllCommands(), std::move(words));
  try {
    const CommandLine::Parsed parsed = line.Parse();
    if (parsed.reply.empty()) return line.command().run(parsed.arguments);
    Print(parsed.reply);
    return 0;
  } catch (const OutputClosed&) {
    return 128 + SIGPIPE;
  } catch (const UsageError& error) {
    Notify(error.what() + ("\nSee `" + line.title() + " --help`."));
    return 2;
  } catch (const std::exception&) {
    Notify(DescribeCurrentException());
    return line.command().failure_status;
  }
}

}  // namespace
}  // namespace splox::cli

// Nothing is buffered, so there is nothing for exit() to do but take time.
int main(int argc, char** argv) { _exit(splox::cli::Main({argv + 1, argv + argc})); }

#include "cli/entry.h"

#include <unistd.h>

#include <csignal>

#include "cli/command_line.h"
#include "cli/failure.h"
#include "cli/hand_over.h"
#include "cli/node/connection.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

int RunCommand(const Command& command, Arguments arguments, const Dialer* dialer) {
  if (command.local_only && arguments.Has("--node")) {
    throw UsageError(std::string(command.name) +
                     " works on this machine only. Run it on the node's.");
  }
  if (arguments.Has("--identity") && !IsRemote(arguments)) {
    throw UsageError("--identity is for a remote node. Name that with --node.");
  }
  if (!command.local_only && dialer == nullptr && IsRemote(arguments)) return HandOver(arguments);
  arguments.dialer = dialer;
  return command.run(arguments);
}

int Dispatch(std::span<const Command* const> commands, std::vector<std::string> words,
             const Dialer* dialer) {
  ReserveStandardDescriptors();
  const CommandLine line(commands, std::move(words));
  try {
    const CommandLine::Parsed parsed = line.Parse();
    if (parsed.reply.empty()) return RunCommand(line.command(), parsed.arguments, dialer);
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

// Nothing is buffered, so there is nothing for exit() to do but take time.
void Main(std::span<const Command* const> commands, int argc, char** argv, const Dialer* dialer) {
  _exit(Dispatch(commands, {argv + 1, argv + argc}, dialer));
}

}  // namespace splox::cli

// The command `mcp`. splox-gateway speaks the protocol, and this process connects it to the node
// and to our standard streams.
#include <unistd.h>

#include <cstring>

#include "base/descriptors.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/program.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"
#include "cli/streams/relay.h"
#include "rpc/gateway.capnp.h"

namespace splox::cli {
namespace {

kj::AutoCloseFd StartGateway() {
  SocketPair sockets = MakeSocketPair();
  Program({OwnExecutable().replace_filename("splox-gateway")}, std::vector<std::string>())
      .Spawn(Program::Own::kProcessGroup, {-1, -1, STDERR_FILENO, sockets.theirs});
  return std::move(sockets.ours);
}

int ServeMcp(const Arguments& arguments) {
  SandboxChoice choice(arguments);
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = choice.Open(connection);
  connection.Wait(sandbox.inspectRequest().send());

  // Never destroyed, since their threads may be blocked until we exit.
  static auto& stream = *new auto(connection.io().wrapSocketFd(StartGateway()));
  static auto& gateway = *new capnp::TwoPartyClient(*stream);
  static Download& output = *new Download(STDOUT_FILENO, [](int) { _exit(0); });
  static Upload& input = *new Upload(STDIN_FILENO, [](int error) {
    Notify(std::string("cannot read standard input: ") + strerror(error));
    _exit(1);
  });
  auto request = gateway.bootstrap().castAs<rpc::Gateway>().serveMcpRequest();
  request.setSandbox(sandbox);
  request.setOutput(output.sink());
  auto lost = connection.WhenLost().then([] { throw std::runtime_error("the node has gone."); });
  connection.Wait(input.SendTo(request.send().getInput()).exclusiveJoin(kj::mv(lost)));
  connection.Wait(output.Drain());
  return 0;
}

constexpr Option kMcpOptions[] = {kSandboxOrSpec};

}  // namespace

constexpr Command kMcp{
    .name = "mcp",
    .usage = "[-s NAME | SPEC]",
    .summary = "Serve a sandbox's tools to an MCP client, on standard input and output",
    .details = "The calls pass the harness's hooks.",
    .example = "splox-node mcp --mount ./project:~/project:rw",
    .groups = {{"Options", kMcpOptions}, kSpecGroup},
    .run = ServeMcp,
};

}  // namespace splox::cli

// splox-client runs the commands that need shared libraries. splox-node hands those over to it.
#include <algorithm>
#include <vector>

#include "cli/chat/converse.h"
#include "cli/client/certs.h"
#include "cli/client/dial.h"
#include "cli/commands/commands.h"
#include "cli/dockerfile/build.h"
#include "cli/entry.h"
#include "cli/images/sources.h"

int main(int argc, char** argv) {
  using namespace splox::cli;
  Command chat = kChat, certs = kCerts, build = kImageBuild;
  chat.run = Converse;
  certs.run = MakeCertificates;
  build.run = [](const Arguments& arguments) {
    return BuildsDockerfile(arguments) ? BuildDockerfile(arguments) : kImageBuild.run(arguments);
  };
  std::vector<const Command*> commands(AllCommands().begin(), AllCommands().end());
  for (const Command* own : {&chat, &certs, &build})
    *std::ranges::find(commands, own->name, &Command::name) = own;
  const Dialer dialer{Dial};
  Main(commands, argc, argv, &dialer);
}

// splox-client: the CLI with what needs shared libraries. splox-node hands over to it.
#include <vector>

#include "supervisor/cli/chat/converse.h"
#include "supervisor/cli/client/certs.h"
#include "supervisor/cli/client/dial.h"
#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/entry.h"

int main(int argc, char** argv) {
  using namespace splox::cli;
  Command chat = kChat, certs = kCerts;
  chat.run = Converse;
  certs.run = MakeCertificates;
  std::vector<const Command*> commands;
  for (const Command* command : AllCommands()) {
    commands.push_back(command == &kChat ? &chat : command == &kCerts ? &certs : command);
  }
  const Dialer dialer{Dial};
  Main(commands, argc, argv, &dialer);
}

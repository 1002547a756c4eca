// splox-client runs the commands that need shared libraries. splox-node hands those over to it.
#include <vector>

#include "cli/chat/converse.h"
#include "cli/client/certs.h"
#include "cli/client/dial.h"
#include "cli/commands/commands.h"
#include "cli/entry.h"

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

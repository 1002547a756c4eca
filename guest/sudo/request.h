// Sends sudo's request to the node.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/errors.h"

namespace splox::jail {

struct SudoCommand {
  std::vector<std::string> argv;
  std::string directory;
  std::map<std::string, std::string> variables;  // These override the default environment.
};

// Asks the node to run the command as root, and fails with the reason if it will not. Returns the
// connection to the command's keeper, which waits for the streams.
Fd RequestRoot(const SudoCommand& command, bool on_terminal);

}  // namespace splox::jail

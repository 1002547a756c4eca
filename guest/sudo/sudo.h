// The sandbox's sudo, which is splox-jail run under that name. It has no privileges, and asks the
// node to run its command as root.
#pragma once

namespace splox::jail {

// Returns the exit status.
int RunSudo(int argc, char** argv);

}  // namespace splox::jail

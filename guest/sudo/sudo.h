#pragma once

namespace splox::jail {

// What splox-jail is when a sandbox runs it under the name sudo. It has no privileges, and asks the
// node to run its command as root. Returns the exit status.
int RunSudo(int argc, char** argv);

}  // namespace splox::jail
